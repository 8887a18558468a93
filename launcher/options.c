#include "launcher.h"

#include <string.h>

typedef enum effect {
    SETS_POLICY,
    SETS_CONFIG,
    SETS_REPORT,
    SETS_JSON,
    SETS_ALL,
    SETS_HELP,
    SETS_VERSION
} effect;

typedef struct option {
    const char *name;
    char letter;
    unsigned actions;
    effect effect;
    cordon_setting setting;
    const char *implied; /* the value of an option that takes none */
} option;

static const option known_options[] = {
    {"--workspace", 'C', FOR_POLICY, SETS_POLICY, CORDON_WORKSPACE, NULL},
    {"--write", 'w', FOR_POLICY, SETS_POLICY, CORDON_WRITE, NULL},
    {"--protect", 0, FOR_POLICY, SETS_POLICY, CORDON_PROTECT, NULL},
    {"--hide", 0, FOR_POLICY, SETS_POLICY, CORDON_HIDE, NULL},
    {"--hide-env", 0, FOR_POLICY, SETS_POLICY, CORDON_HIDE_ENV, NULL},
    {"--hide-secrets", 0, FOR_POLICY, SETS_POLICY, CORDON_HIDE_SECRETS, "on"},
    {"--start-in", 0, FOR_POLICY, SETS_POLICY, CORDON_START_IN, NULL},
    {"--read-only", 0, FOR_POLICY, SETS_POLICY, CORDON_MODE, "read-only"},
    {"--network", 0, FOR_POLICY, SETS_POLICY, CORDON_NETWORK, NULL},
    {"--allow-host", 0, FOR_POLICY, SETS_POLICY, CORDON_ALLOW_HOST, NULL},
    {"--publish", 0, FOR_POLICY, SETS_POLICY, CORDON_PUBLISH, NULL},
    {"--git", 0, FOR_POLICY, SETS_POLICY, CORDON_GIT, NULL},
    {"--allow-socket", 0, FOR_POLICY, SETS_POLICY, CORDON_ALLOW_SOCKET, NULL},
    {"--isolation", 0, FOR_POLICY, SETS_POLICY, CORDON_ISOLATION, NULL},
    {"--compatibility-layer", 0, FOR_POLICY, SETS_POLICY, CORDON_COMPATIBILITY_LAYER, NULL},
    {"--denials", 0, FOR_POLICY, SETS_POLICY, CORDON_DENIALS, "on"},
    {"--timeout", 0, FOR_POLICY, SETS_POLICY, CORDON_TIMEOUT, NULL},
    {"--config", 0, FOR_POLICY, SETS_CONFIG, 0, NULL},
    {"--report", 0, FOR_POLICY, SETS_REPORT, 0, NULL},
    {"--json", 0, FOR(EXPLAIN) | FOR(DOCTOR) | FOR(STATUS), SETS_JSON, 0, ""},
    {"--all", 0, FOR(REVOKE), SETS_ALL, 0, ""},
    {"--help", 'h', ~0U, SETS_HELP, 0, ""},
    {"--version", 'V', ~0U, SETS_VERSION, 0, ""},
    {NULL, 0, 0, 0, 0, NULL},
};

static const char *const action_names[ACTION_COUNT] = {"",       "run",    "explain", "setup",
                                                       "doctor", "status", "revoke",  "completion"};

/* Sets `attached` to the value in --name=VALUE or -xVALUE, else to NULL. */
static const option *find_option(const char *word, const char **attached)
{
    for (const option *known = known_options; known->name; known++) {
        size_t length = strlen(known->name);

        if (strncmp(word, known->name, length) == 0 && (!word[length] || word[length] == '=')) {
            *attached = word[length] ? word + length + 1 : NULL;
            return known;
        }
        if (word[1] == known->letter) {
            *attached = word[2] ? word + 2 : NULL;
            return known;
        }
    }
    return NULL;
}

static cordon_status store(arena *memory, options *parsed, const option *known, const char *value,
                           cordon_error *error)
{
    if (known->effect == SETS_CONFIG || known->effect == SETS_REPORT) {
        const char **file = known->effect == SETS_CONFIG ? &parsed->config : &parsed->report;

        /* Dropping the first of two config files would silently drop what it protects. */
        if (*file || !*value)
            return cordon_fail(error, CORDON_INVALID, "%s takes one file name, once", known->name);
        *file = value;
    }
    if (known->effect == SETS_POLICY)
        LIST_PUSH(memory, parsed->flags, ((flag){known->setting, known->name, value}));
    parsed->json |= known->effect == SETS_JSON;
    parsed->all |= known->effect == SETS_ALL;
    parsed->help |= known->effect == SETS_HELP;
    parsed->version |= known->effect == SETS_VERSION;
    return CORDON_OK;
}

/* Leaves `cursor` at the last word that the option used. */
static cordon_status take_option(arena *memory, options *parsed, const char *const **cursor,
                                 cordon_error *error)
{
    const char *word = **cursor, *value = NULL;
    const option *known = find_option(word, &value);

    if (!known)
        return cordon_fail(error, CORDON_INVALID, "unknown option %s", word);
    if (!(known->actions & 1U << parsed->action)) {
        if (parsed->action == ACTION_NONE)
            return cordon_fail(error, CORDON_INVALID, "%s goes after a subcommand, such as run",
                               known->name);
        return cordon_fail(error, CORDON_INVALID, "%s does not take %s",
                           action_names[parsed->action], known->name);
    }
    if (known->implied && value)
        return cordon_fail(error, CORDON_INVALID, "%s takes no value", known->name);
    if (known->implied)
        return store(memory, parsed, known, known->implied, error);
    if (!value) {
        value = *++*cursor;
        /* `--hide $UNSET --read-only` must not hide a file named --read-only and run writable. */
        if (!value || strncmp(value, "--", 2) == 0)
            return cordon_fail(error, CORDON_INVALID, "%s needs a value", known->name);
    }
    return store(memory, parsed, known, value, error);
}

static cordon_status take_action(options *parsed, const char *word, cordon_error *error)
{
    if (strcmp(word, "help") == 0) {
        parsed->help = true;
        return CORDON_OK;
    }
    for (int known = ACTION_RUN; known < ACTION_COUNT; known++) {
        if (strcmp(word, action_names[known]) == 0) {
            parsed->action = (action)known;
            return CORDON_OK;
        }
    }
    return cordon_fail(error, CORDON_INVALID,
                       "unknown subcommand '%s'; to run it, use: cordon run -- %s", word, word);
}

static cordon_status check_operands(const options *parsed, cordon_error *error)
{
    size_t count = parsed->operands.count;
    size_t most = parsed->action == ACTION_REVOKE && !parsed->all ? 1 : 0;

    if (parsed->help || parsed->version || parsed->action == ACTION_EXPLAIN)
        return CORDON_OK;
    if (parsed->action == ACTION_NONE)
        return cordon_fail(error, CORDON_INVALID,
                           "name a subcommand, as in: cordon run -- COMMAND");
    if (parsed->action == ACTION_RUN)
        return count > 0 ? CORDON_OK
                         : cordon_fail(error, CORDON_INVALID, "run needs a command after --");
    if (parsed->action == ACTION_COMPLETION)
        return count == 1 && completion_script(parsed->operands.items[0])
                   ? CORDON_OK
                   : cordon_fail(error, CORDON_INVALID, "completion takes bash, zsh or powershell");
    if (count > most)
        return cordon_fail(error, CORDON_INVALID, "unexpected argument '%s'",
                           parsed->operands.items[most]);
    return CORDON_OK;
}

cordon_status options_parse(arena *memory, options *parsed, const char *const *arguments,
                            cordon_error *error)
{
    bool only_operands = false;

    *parsed = (options){0};
    for (const char *const *cursor = arguments; *cursor; cursor++) {
        const char *word = *cursor;

        if (!only_operands && strcmp(word, "--") == 0) {
            only_operands = true;
        } else if (!only_operands && word[0] == '-' && word[1]) {
            TRY(take_option(memory, parsed, &cursor, error));
        } else if (!only_operands && parsed->action == ACTION_NONE) {
            TRY(take_action(parsed, word, error));
        } else {
            LIST_PUSH(memory, parsed->operands, word);
            /* What follows the command's name is the command's, with or without "--". */
            only_operands |= parsed->action == ACTION_RUN;
        }
    }
    TRY(cordon_check_memory(memory, error));
    return check_operands(parsed, error);
}
