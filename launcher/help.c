/* Guidance: --help, and the hint after a failed command. */
#include "launcher.h"

#include <string.h>

static const char *const pages[ACTION_COUNT] = {
    [ACTION_NONE] =
        "Cordon runs a command so that it can read the machine but change only its workspace.\n"
        "\n"
        "Usage:\n"
        "  cordon run [OPTIONS] -- COMMAND [ARG...]      run a command in the sandbox\n"
        "  cordon explain [OPTIONS] [--json] [PATH...]   show what a run would allow, and why\n"
        "  cordon setup [OPTIONS]                        Windows: prepare the folders now\n"
        "  cordon doctor [OPTIONS] [--json]              try each guarantee on this machine\n"
        "  cordon status [--json]                        list what Cordon has left here\n"
        "  cordon revoke [DIR | --all]                   remove that again\n"
        "  cordon [SUBCOMMAND] --help\n"
        "  cordon --version\n",
    [ACTION_RUN] =
        "Usage: cordon run [OPTIONS] -- COMMAND [ARG...]\n"
        "\n"
        "Runs the command, and all that it starts, in the sandbox. It can change its writable\n"
        "folders and a private temp folder, but never their .git, .codex or .agents.\n"
        "\n"
        "The exit status is the command's own, or: 124 timed out, 125 Cordon refused or failed,\n"
        "126 the command cannot be run, 127 it was not found.\n",
    [ACTION_EXPLAIN] =
        "Usage: cordon explain [OPTIONS] [--json] [PATH...]\n"
        "\n"
        "Prints the policy that `cordon run` would apply, and where each part came from. For each\n"
        "PATH it prints the verdict, the rule, and what would change it. It changes nothing.\n",
    [ACTION_SETUP] =
        "Usage: cordon setup [OPTIONS]\n"
        "\n"
        "On Windows, sets the permissions (marks) that a run needs on the writable folders, and\n"
        "keeps them until `cordon revoke`, so that no run has to wait. Linux needs none.\n",
    [ACTION_DOCTOR] =
        "Usage: cordon doctor [OPTIONS] [--json]\n"
        "\n"
        "Tries each guarantee with a real confined command, and gives the remedy for what it\n"
        "finds. The exit status is 0 if all that are promised hold, and 1 if one is broken.\n",
    [ACTION_STATUS] =
        "Usage: cordon status [--json]\n"
        "\n"
        "Lists the marks, placeholders and caches that Cordon has left on this machine.\n",
    [ACTION_REVOKE] =
        "Usage: cordon revoke [DIR | --all]\n"
        "\n"
        "Removes what Cordon left for DIR (default: the current folder), or for every path.\n",
};

static const char policy_options[] =
    "\n"
    "Options:\n"
    "  -C, --workspace DIR       the main writable folder, where the command starts\n"
    "  -w, --write DIR           one more writable folder *\n"
    "      --protect PATH        keep this read-only inside a writable folder *\n"
    "      --hide PATH           make this unreadable *\n"
    "      --hide-env PATTERN    withhold these variables, as in 'AWS_*' *\n"
    "      --read-only           make nothing writable but a private temp folder\n"
    "      --network off|on      default: off\n"
    "      --allow-host HOST[:PORT]\n"
    "                            reach this host through Cordon's proxy *\n"
    "      --publish PORT        let this machine reach that port inside *\n"
    "      --git commit          let git add, commit, branch, merge and fetch\n"
    "      --allow-socket PATH   Linux: reach this outside Unix socket *\n"
    "      --isolation strict|compatible\n"
    "                            Windows: compatible suits more tools, but confines less\n"
    "      --compatibility-layer on|off\n"
    "                            Windows: off puts no DLL into commands, but many tools fail\n"
    "      --timeout SECONDS     end the command and all that it started after this long\n"
    "      --denials             name each path that was denied, and what would open it\n"
    "      --config FILE         default: config.toml in CORDON_HOME\n"
    "      --report FILE         write the policy and the outcome as JSON\n"
    "* Can be repeated. --protect and --hide take patterns too, as in '**/.env'.\n"
    "\n"
    "On Linux the kernel enforces the network block. On Windows it is advisory: a program that\n"
    "ignores the proxy variables still reaches the network.\n";

void help_print(action topic)
{
    print_verbatim(pages[topic]);
    if (topic == ACTION_NONE || FOR_POLICY & 1U << topic)
        print_verbatim(policy_options);
}

/* Whether the first `length` bytes of `word` are in `list`, a line of words between spaces. */
static bool is_listed(const char *list, const char *word, size_t length)
{
    char spaced[32] = " ";

    if (length == 0 || length + 3 > sizeof(spaced))
        return false;
    for (size_t i = 0; i < length; i++)
        spaced[i + 1] = cordon_lower(word[i]);
    spaced[length + 1] = ' ';
    return strstr(list, spaced) != NULL;
}

bool help_suggests_compatible(const char *const *command)
{
    /* These get their TLS from Schannel. */
    static const char tools[] =
        " curl cargo rustup dotnet nuget winget iwr irm wget invoke-webrequest"
        " invoke-restmethod install-module webclient httpclient ";
    static const char breaks[] = " \t\r\n\"'&|;(){}=.\\/";
    const char *name = command[0];

    for (const char *scan = name; *scan; scan++) {
        if (*scan == '\\' || *scan == '/')
            name = scan + 1;
    }
    size_t length = strcspn(name, ".");
    if (!is_listed(" cmd powershell pwsh ", name, length))
        return is_listed(tools, name, length);

    while (*++command) {
        for (const char *word = *command; *word; word += length + strspn(word + length, breaks)) {
            length = strcspn(word, breaks);
            if (is_listed(tools, word, length))
                return true;
        }
    }
    return false;
}
