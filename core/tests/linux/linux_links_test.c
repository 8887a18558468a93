/* The portable resolver, on the system where any user can make links. */
#include <unistd.h>

#include "facts.h"
#include "base/base.h"
#include "suites.h"

static void link_at(const char *name, const char *target)
{
    ck_assert_int_eq(symlink(target, scratch(name)), 0);
}

START_TEST(a_parent_is_that_of_the_links_target)
{
    scratch_folder("a/b");
    link_at("link", "a/b");

    resolved_path found = cordon_resolve(&test_memory, scratch("link/../gone/../../link/c"), NULL);
    ck_assert_str_eq(found.path, scratch("a/b/c"));
    ck_assert_int_eq(found.kind, FILE_IS_MISSING);
    ck_assert_uint_eq(found.links.count, 2);
}
END_TEST

START_TEST(a_protected_name_that_is_a_link_protects_its_target)
{
    policy_begin();
    link_at("work/.git", "hop");
    link_at("work/hop", "store/git");
    ck_assert_str_eq(verdict_on("work/store/git/config"), "protected");
    ck_assert_str_eq(verdict_on("work/store/other"), "writable");
}
END_TEST

START_TEST(a_loop_of_links_ends)
{
    policy_begin();
    link_at("work/.codex", ".agents");
    link_at("work/.agents", ".codex");
    ck_assert_str_eq(verdict_on("work/.codex/a"), "protected");
    assert_has(cordon_resolve(&test_memory, scratch("work/.codex/kept"), NULL).path, "/kept");
}
END_TEST

Suite *linux_links_suite(void)
{
    const TTest *tests[] = {a_parent_is_that_of_the_links_target,
                            a_protected_name_that_is_a_link_protects_its_target,
                            a_loop_of_links_ends, NULL};

    return scratch_suite("links", tests);
}
