#include <stdio.h>
#include <string.h>

#include "facts.h"
#include "git/git.h"
#include "suites.h"

static const char *only_path(const char *text)
{
    git_entries found = cordon_git_config(&test_memory, text, "submodule", "path");

    return found.count == 1 ? found.items[0].value : "not one";
}

START_TEST(config_is_read_as_git_reads_it)
{
    ck_assert_str_eq(only_path("[submodule \"a\"]\n\tpath = lib/a\n"), "lib/a");
    ck_assert_str_eq(only_path("\xEF\xBB\xBF[Submodule \"a\"]\r\nPATH=lib a \r\n"), "lib a");
    ck_assert_str_eq(only_path("[submodule \"]\"] path = \" a#\\\"\" ; comment"), " a#\"");
    ck_assert_str_eq(only_path("[submodule.a]\npath = a\\\r\nb\n"), "ab");
    ck_assert_str_eq(only_path("[submodule \"a\"]\nurl = x\\\npath = no\npath = yes"), "yes");
    ck_assert_str_eq(only_path("[other]\npath = a\n# path = b\n"), "not one");
}
END_TEST

START_TEST(any_text_is_read_to_its_end)
{
    static const char *const pieces[] = {"[submodule", "]",    "\"", "\\", "\n",
                                         "\r",         "path", "=",  "a",  "#"};
    uint64_t state = 1;

    for (int round = 0; round < 2000; round++) {
        const char *text = "";

        for (int i = 0; i < 12; i++) {
            state = cordon_hash(state, &i, sizeof(i));
            text =
                cordon_format(&test_memory, "%s%s", text, pieces[(state >> 33) % COUNT_OF(pieces)]);
        }
        text = cordon_format(&test_memory, "%s\n\n[submodule \"z\"]\npath = last\n", text);

        git_entries found = cordon_git_config(&test_memory, text, "submodule", "path");
        ck_assert_msg(found.count && !strcmp(found.items[found.count - 1].value, "last"), "%s",
                      text);
    }
}
END_TEST

START_TEST(pointers_are_followed_inside_the_roots)
{
    policy_begin();
    scratch_file("work/.git", "gitdir: store/tree\r\n");
    scratch_file("work/store/tree/commondir", "../../common\n");
    ck_assert_str_eq(verdict_on("work/store/tree/HEAD"), "protected");
    ck_assert_str_eq(verdict_on("work/common/hooks"), "protected");
    ck_assert_str_eq(verdict_on("work/store/other"), "writable");
}
END_TEST

START_TEST(files_outside_the_roots_are_not_read)
{
    policy_begin();
    scratch_file("work/.git", "gitdir: ../elsewhere\n");
    scratch_file("elsewhere/commondir", "../work/source\n");
    scratch_file("elsewhere/.gitmodules", "[submodule \"a\"]\npath = ../work/source\n");
    scratch_file("work/.gitmodules", "[submodule \"a\"]\npath = ../elsewhere\n");
    ck_assert_str_eq(verdict_on("work/source"), "writable");
}
END_TEST

START_TEST(submodules_are_found_at_any_depth)
{
    policy_begin();
    scratch_file("work/.gitmodules", "[submodule \"a\"]\npath=a\n[submodule \"b\"]\npath=b\n"
                                     "[submodule \"self\"]\npath=.\n");
    scratch_file("work/a/.gitmodules", "[submodule \"c\"]\npath=c\n[submodule \"up\"]\npath=..\n");
    scratch_file("work/a/c/.git", "gitdir: ../../kept\n");
    scratch_folder("work/b");
    ck_assert_str_eq(verdict_on("work/a/.git"), "protected");
    ck_assert_str_eq(verdict_on("work/a/c/.git"), "protected");
    ck_assert_str_eq(verdict_on("work/kept"), "protected");
    ck_assert_str_eq(verdict_on("work/b/.git"), "protected");
    ck_assert_str_eq(verdict_on("work/a/c/main.c"), "writable");
}
END_TEST

START_TEST(a_submodule_taken_out_of_gitmodules_stays_protected)
{
    policy_begin();
    scratch_file("work/.git/config", "[submodule \"x/a\"]\n\turl = ../a\n");
    scratch_file("work/.git/modules/x/a/config", "[core]\n\tworktree = ../../../../a\n");
    scratch_file("work/a/.git", "gitdir: ../.git/modules/x/a\n");
    ck_assert_str_eq(verdict_on("work/a/.git"), "protected");
}
END_TEST

START_TEST(an_absurd_gitmodules_is_refused)
{
    enum { LINES = 3000 };
    static const char head[] = "[submodule]\n", line[] = "path=a\n";
    char *text = cordon_alloc(&test_memory, sizeof(head) + LINES * sizeof(line)), *end = text;

    for (int i = 0; i <= LINES; i++)
        end += snprintf(end, sizeof(head), "%s", i ? line : head);
    policy_begin();
    scratch_file("work/.gitmodules", text);
    assert_has(verdict_on("work/a"), "over 2000 submodules");
}
END_TEST

Suite *git_suite(void)
{
    const TTest *tests[] = {
        config_is_read_as_git_reads_it,         any_text_is_read_to_its_end,
        pointers_are_followed_inside_the_roots, files_outside_the_roots_are_not_read,
        submodules_are_found_at_any_depth,      a_submodule_taken_out_of_gitmodules_stays_protected,
        an_absurd_gitmodules_is_refused,        NULL};

    return scratch_suite("git", tests);
}
