/* A scratch folder for each test, with a home and a state folder of its own. */
#include <stdlib.h>
#include <string.h>

#include "base/base.h"
#include "suites.h"

#ifdef _WIN32
#define setenv(name, value, replace) _putenv_s(name, value)
#endif

arena test_memory;
static const char *top;

const char *scratch(const char *name)
{
    return *name ? cordon_absolute(&test_memory, top, name) : top;
}

const char *scratch_folder(const char *name)
{
    ck_assert(cordon_make_folders(scratch(name)));
    return scratch(name);
}

const char *scratch_file(const char *name, const char *text)
{
    const char *path = scratch(name);

    ck_assert(cordon_make_folders(cordon_path_parent(&test_memory, path)));
    ck_assert(cordon_replace_file(path, text, strlen(text), 0));
    return path;
}

static void enter(void)
{
    const char *base =
        cordon_own_variable(&test_memory, cordon_system.ignores_case ? "TEMP" : "TMPDIR");
    unsigned name = 0;

    ck_assert(cordon_random(&name, sizeof(name)));
    base = cordon_canonical(&test_memory, base ? base : "/tmp");
    ck_assert_ptr_nonnull(base);
    top = cordon_path_join(&test_memory, base, cordon_format(&test_memory, "cordon-test-%x", name));
    setenv(cordon_system.ignores_case ? "USERPROFILE" : "HOME", scratch_folder("users/home"), 1);
    setenv("CORDON_HOME", scratch("state"), 1);
}

static void leave(void)
{
    ck_assert(cordon_remove(top));
    cordon_arena_free(&test_memory);
}

Suite *scratch_suite(const char *name, const TTest *const *tests)
{
    Suite *suite = suite_create(name);
    TCase *group = tcase_create(name);

    tcase_add_checked_fixture(group, enter, leave);
    tcase_set_timeout(group, 120);
    for (; *tests; tests++)
        tcase_add_test(group, *tests);
    suite_add_tcase(suite, group);
    return suite;
}
