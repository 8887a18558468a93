#include "launcher.h"
#include "suites.h"

#define LOST "\xEF\xBF\xBD"

static const struct {
    const char *given, *escaped, *repaired;
} names[] = {
    {"C:\\a b", "C:\\a b", "C:\\a b"},
    {"\xE6\x97\xA5\xF0\x9F\x98\x80", "\xE6\x97\xA5\xF0\x9F\x98\x80",
     "\xE6\x97\xA5\xF0\x9F\x98\x80"},
    {"\x1B[2J\n\x7F", "\\x1b[2J\\x0a\\x7f", "\x1B[2J\n\x7F"},
    {"\xC2\x9B", "\\xc2\\x9b", "\xC2\x9B"},
    {"\xE2\x80\xAE\xE2\x80\xAC", "\\xe2\\x80\\xae\\xe2\\x80\\xac", "\xE2\x80\xAE\xE2\x80\xAC"},
    {"caf\xE9", "caf\\xe9", "caf" LOST},
    {"\xC0\x9B", "\\xc0\\x9b", LOST LOST},
    {"\xED\xA0\x80", "\\xed\\xa0\\x80", LOST LOST LOST},
    {"\xF4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", LOST LOST LOST LOST},
};

START_TEST(a_name_stays_text)
{
    arena memory = {0};

    ck_assert_str_eq(text_for_terminal(&memory, names[_i].given), names[_i].escaped);
    ck_assert_str_eq(text_for_json(&memory, names[_i].given), names[_i].repaired);
    cordon_arena_free(&memory);
}
END_TEST

static const struct {
    bool suggested;
    const char *command[4];
} commands[] = {
    {false, {"npm", "test"}},
    {true, {"C:\\Program Files\\curl\\CURL.EXE", "--version"}},
    {true, {"cmd.exe", "/c", "cd web && nuget.exe restore"}},
    {true, {"pwsh", "-Command", "$page=Invoke-WebRequest $address"}},
    {false, {"pwsh", "-Command", " Get-ChildItem curl_output"}},
    {false, {"python", "curl"}},
    {false, {"C:\\curl\\git.exe", "status"}},
    {false, {"a-name-that-is-longer-than-any-tool-has"}},
};

START_TEST(compatible_is_suggested_where_it_cures)
{
    ck_assert(command_needs_schannel(commands[_i].command) == commands[_i].suggested);
}
END_TEST

static const struct {
    bool writes;
    const char *command[7];
} git_commands[] = {
    {true, {"git", "commit", "-m", "x"}},
    {true, {"C:\\Git\\GIT.EXE", "-C", "status", "--no-pager", "add"}},
    {true, {"bash", "-lc", "make && git -c a=b stash"}},
    {true, {"cmd", "/c", "git", "add", "."}},
    {false, {"git", "grep", "commit"}},
    {false, {"grep", "git commit", "notes"}},
    {false, {"sh", "-c", "grep -r 'git commit' .; git status"}},
};

START_TEST(a_git_write_is_told_from_other_commands)
{
    ck_assert(command_writes_with_git(git_commands[_i].command) == git_commands[_i].writes);
}
END_TEST

TCase *wording_cases(void)
{
    TCase *cases = tcase_create("wording");

    tcase_add_loop_test(cases, a_name_stays_text, 0, ROWS(names));
    tcase_add_loop_test(cases, compatible_is_suggested_where_it_cures, 0, ROWS(commands));
    tcase_add_loop_test(cases, a_git_write_is_told_from_other_commands, 0, ROWS(git_commands));
    return cases;
}
