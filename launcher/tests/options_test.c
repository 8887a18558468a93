#include "launcher.h"
#include "suites.h"

static arena memory;
static options parsed;
static cordon_error error;

#define PARSE(...)                                                                                 \
    ck_assert_int_eq(options_parse(&memory, &parsed, (const char *[]){__VA_ARGS__, NULL}, &error), \
                     CORDON_OK)

static void release(void)
{
    cordon_arena_free(&memory);
}

static const char *const spellings[][5] = {
    {"run", "--write", "a b", "ls"},
    {"run", "--write=a b", "--", "ls"},
    {"run", "-w", "a b", "ls"},
    {"run", "-wa b", "--", "ls"},
};

START_TEST(each_spelling_of_an_option_means_the_same)
{
    ck_assert_int_eq(options_parse(&memory, &parsed, spellings[_i], &error), CORDON_OK);
    ck_assert_uint_eq(parsed.flags.count, 1);
    ck_assert_int_eq(parsed.flags.items[0].setting, CORDON_WRITE);
    ck_assert_str_eq(parsed.flags.items[0].name, "--write");
    ck_assert_str_eq(parsed.flags.items[0].value, "a b");
    ck_assert_str_eq(parsed.operands.items[0], "ls");
    ck_assert_ptr_null(parsed.operands.items[1]);
}
END_TEST

START_TEST(what_follows_the_command_is_the_commands)
{
    PARSE("run", "git", "--help", "--", "--network=on", "");
    ck_assert(!parsed.help);
    ck_assert_uint_eq(parsed.flags.count, 0);
    ck_assert_str_eq(parsed.operands.items[1], "--help");
    ck_assert_str_eq(parsed.operands.items[2], "--");
    ck_assert_str_eq(parsed.operands.items[3], "--network=on");
    ck_assert_str_eq(parsed.operands.items[4], "");
}
END_TEST

START_TEST(explain_takes_options_between_its_paths)
{
    PARSE("explain", "first", "--json", "--read-only", "--", "-second");
    ck_assert(parsed.json);
    ck_assert_str_eq(parsed.flags.items[0].value, "read-only");
    ck_assert_str_eq(parsed.operands.items[0], "first");
    ck_assert_str_eq(parsed.operands.items[1], "-second");
}
END_TEST

START_TEST(help_names_its_subcommand)
{
    PARSE("help", "revoke");
    ck_assert(parsed.help);
    ck_assert_int_eq(parsed.action, ACTION_REVOKE);
}
END_TEST

static const struct {
    const char *message, *arguments[7];
} mistakes[] = {
    {"name a subcommand", {NULL}},
    {"name a subcommand", {"--"}},
    {"cordon run -- make", {"make"}},
    {"run needs a command", {"run", "--"}},
    {"unknown option --wr", {"run", "--wr", "x", "ls"}},
    {"unknown option --writer", {"run", "--writer", "ls"}},
    {"--write needs a value", {"run", "-w"}},
    {"--write needs a value", {"run", "-w", "--", "ls"}},
    {"--hide needs a value", {"run", "--hide", "--read-only", "ls"}},
    {"--read-only takes no value", {"run", "--read-only=false", "ls"}},
    {"--read-only goes after a subcommand", {"--read-only", "run", "ls"}},
    {"run does not take --json", {"run", "--json", "ls"}},
    {"--config takes one file name", {"explain", "--config", "a", "--config", "b"}},
    {"--report takes one file name", {"run", "--report=", "ls"}},
    {"unexpected argument 'here'", {"revoke", "--all", "here"}},
    {"unexpected argument 'two'", {"revoke", "one", "two"}},
    {"unexpected argument 'there'", {"setup", "there"}},
};

START_TEST(a_mistake_is_named)
{
    ck_assert_int_eq(options_parse(&memory, &parsed, mistakes[_i].arguments, &error),
                     CORDON_INVALID);
    ASSERT_HOLDS(error.message, mistakes[_i].message);
}
END_TEST

TCase *options_cases(void)
{
    TCase *cases = tcase_create("options");

    tcase_add_checked_fixture(cases, NULL, release);
    tcase_add_loop_test(cases, each_spelling_of_an_option_means_the_same, 0, ROWS(spellings));
    tcase_add_test(cases, what_follows_the_command_is_the_commands);
    tcase_add_test(cases, explain_takes_options_between_its_paths);
    tcase_add_test(cases, help_names_its_subcommand);
    tcase_add_loop_test(cases, a_mistake_is_named, 0, ROWS(mistakes));
    return cases;
}
