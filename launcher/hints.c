#include "launcher.h"

#include <string.h>

static const char shells[] = "sh bash dash zsh cmd powershell pwsh";

/* Without its folder or its suffix. */
static span program_name(span path)
{
    span name = path;

    while (path.size)
        name = cordon_span_take(&path, "/\\");
    return cordon_span_take(&name, ".");
}

bool command_needs_schannel(const char *const *command)
{
    static const char tools[] = "curl cargo rustup dotnet nuget winget iwr irm wget webclient "
                                "invoke-webrequest invoke-restmethod install-module httpclient";
    span name = program_name(cordon_span(*command));

    while (cordon_matches_any(shells, name) && *++command) {
        for (span rest = cordon_span(*command); rest.size;) {
            if (cordon_matches_any(tools, cordon_span_take(&rest, " \t\r\n\"'&|;(){}=.\\/")))
                return true;
        }
    }
    return cordon_matches_any(tools, name);
}

/* Where a command's words have led so far. */
typedef enum git_state { AT_START, AFTER_GIT, AFTER_OPTION, WRITES, DOES_NOT_WRITE } git_state;

static git_state after_word(git_state state, span word)
{
    static const char writing[] = "add am branch checkout cherry-pick commit fetch init merge mv "
                                  "pull rebase reset restore revert rm stash switch tag";

    if (!word.size || state >= WRITES)
        return state;
    if (state == AT_START)
        return cordon_span_is(program_name(word), "git") ? AFTER_GIT : DOES_NOT_WRITE;
    if (state == AFTER_OPTION || *word.text == '-')
        return cordon_span_is(word, "-c") ? AFTER_OPTION : AFTER_GIT;
    return cordon_matches_any(writing, word) ? WRITES : DOES_NOT_WRITE;
}

static bool starts_git_that_writes(const char *const *words)
{
    git_state state = AT_START;

    for (; *words; words++)
        state = after_word(state, cordon_span(*words));
    return state == WRITES;
}

static bool script_writes_with_git(span script)
{
    git_state state = AT_START;

    while (script.size && state != WRITES) {
        state = AT_START;
        for (span words = cordon_span_take(&script, ";&|(\n"); words.size;)
            state = after_word(state, cordon_span_take(&words, " \t"));
    }
    return state == WRITES;
}

bool command_writes_with_git(const char *const *command)
{
    bool is_shell = cordon_matches_any(shells, program_name(cordon_span(*command)));
    bool writes = starts_git_that_writes(command);

    while (is_shell && !writes && *++command)
        writes = starts_git_that_writes(command) || script_writes_with_git(cordon_span(*command));
    return writes;
}
