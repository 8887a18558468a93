/* What git is told about the network. Its config files outrank the proxy variables. */
#include "env/env.h"

#include <string.h>

#include "git/git.h"
#include "state/state.h"

enum { GIT_FILE_LIMIT = 1 << 20, MOST_GIT_FILES = 32, GIT_SETTINGS_LIMIT = 16 * 1024 };

/* In single quotes, as both git and its shell read them. */
static const char *quoted(arena *memory, const char *text)
{
    char *inside = cordon_alloc(memory, 4 * strlen(text) + 1), *end = inside;

    for (; inside && *text; text++) {
        *end++ = *text;
        for (const char *escape = "\\''"; *text == '\'' && *escape; escape++)
            *end++ = *escape;
    }
    return inside ? cordon_format(memory, "'%s'", inside) : "";
}

/*
 * Adds a setting as `git -c` does. That outranks every file and the user's GIT_CONFIG_COUNT, which
 * stays as it is, and a script that sets that count does not lose it.
 */
static void configure_git(environment *variables, const char *key, const char *value)
{
    arena *memory = variables->memory;
    const char *earlier = cordon_environment_get(variables, "GIT_CONFIG_PARAMETERS");
    /* Only git 2.31 and later read the first form, and the second cannot hold a key with =. */
    const char *setting =
        strchr(key, '=')
            ? cordon_format(memory, "%s=%s", quoted(memory, key), quoted(memory, value))
            : quoted(memory, cordon_format(memory, "%s=%s", key, value));

    if (earlier && *earlier)
        setting = cordon_format(memory, "%s %s", earlier, setting);
    cordon_environment_set(variables, "GIT_CONFIG_PARAMETERS", setting);
}

typedef struct git_proxy_search {
    environment *variables;
    const char *url;
    text_list files;
    size_t spent; /* of GIT_SETTINGS_LIMIT: a variable's size is bounded */
} git_proxy_search;

static void override_git_proxy(git_proxy_search *search, const char *key)
{
    search->spent += strlen(key) + strlen(search->url);
    if (search->spent <= GIT_SETTINGS_LIMIT)
        configure_git(search->variables, key, search->url);
}

/* Returns the file's text, or "". */
static const char *override_git_proxies_in(git_proxy_search *search, const char *path)
{
    static const char *const sections[] = {"http", "remote"};
    arena *memory = search->variables->memory;
    size_t size;
    const char *text = path ? cordon_read_file(memory, path, GIT_FILE_LIMIT, &size) : NULL;

    for (size_t i = 0; text && i < COUNT_OF(sections); i++) {
        git_entries found = cordon_git_config(memory, text, sections[i], "proxy");

        for (size_t j = 0; j < found.count; j++)
            if (*found.items[j].subsection)
                override_git_proxy(search, cordon_format(memory, "%s.%s.proxy", sections[i],
                                                         found.items[j].subsection));
    }
    return text ? text : "";
}

static void add_git_file(git_proxy_search *search, const char *folder, const char *name)
{
    arena *memory = search->variables->memory;
    const char *path = name && *name ? cordon_absolute(memory, folder, name) : NULL;

    if (path && search->files.count < MOST_GIT_FILES)
        LIST_PUSH(memory, search->files, path);
}

/* The user's and the system's files, with all that they may include. */
static void override_git_proxies_of_user(git_proxy_search *search, const char *workspace)
{
    static const char *const includes[] = {"include", "includeif"};
    static const struct {
        const char *folder, *name;
    } places[] = {{"HOME", ".gitconfig"},
                  {"HOME", ".config/git/config"},
                  {"USERPROFILE", ".gitconfig"},
                  {"USERPROFILE", ".config/git/config"},
                  {"XDG_CONFIG_HOME", "git/config"},
                  {"ProgramFiles", "Git/etc/gitconfig"}};
    environment *variables = search->variables;
    arena *memory = variables->memory;
    const char *home = cordon_environment_get(variables, "HOME");

    home = home ? home : cordon_environment_get(variables, "USERPROFILE");
    add_git_file(search, workspace, cordon_environment_get(variables, "GIT_CONFIG_GLOBAL"));
    add_git_file(search, workspace, cordon_environment_get(variables, "GIT_CONFIG_SYSTEM"));
    add_git_file(search, workspace, cordon_system.separator == '/' ? "/etc/gitconfig" : NULL);
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        const char *folder = cordon_environment_get(variables, places[i].folder);

        add_git_file(search, folder, folder && *folder ? places[i].name : NULL);
    }
    for (size_t i = 0; i < search->files.count; i++) {
        const char *path = search->files.items[i];
        const char *text = override_git_proxies_in(search, cordon_canonical(memory, path));

        for (size_t j = 0; j < COUNT_OF(includes); j++) {
            git_entries found = cordon_git_config(memory, text, includes[j], "path");

            for (size_t k = 0; k < found.count; k++) {
                span name = cordon_span(found.items[k].value);
                bool at_home = home && cordon_span_skip(&name, "~/");

                add_git_file(search, at_home ? home : cordon_path_parent(memory, path), name.text);
            }
        }
    }
}

static void override_git_proxies_in_variables(git_proxy_search *search)
{
    for (unsigned i = 0;; i++) {
        const char *key = cordon_environment_get(
            search->variables, cordon_format(search->variables->memory, "GIT_CONFIG_KEY_%u", i));

        if (!key)
            return;

        const char *last = strrchr(key, '.');
        if (last && last != strchr(key, '.') && cordon_span_is(cordon_span(last), ".proxy"))
            override_git_proxy(search, key);
    }
}

/* Git prefers a proxy that is set for one URL or remote to any general one, wherever it is set. */
static void override_git_proxies(environment *variables, const run_plan *plan, const char *url)
{
    arena *memory = variables->memory;
    git_proxy_search search = {.variables = variables, .url = url};
    const char *repository = cordon_path_join(memory, plan->workspace, ".git");

    override_git_proxy(&search, "http.proxy");
    override_git_proxies_in_variables(&search);
    override_git_proxies_of_user(&search, plan->workspace);
    /* A repository is untrusted, so neither its links nor its includes are followed. */
    if (cordon_file_kind(repository) == FILE_IS_FOLDER)
        (void)override_git_proxies_in(&search, cordon_path_join(memory, repository, "config"));
}

/*
 * Git starts the stub in place of a connection, and the stub says why. GIT_ALLOW_PROTOCOL would
 * give no reason, and would lift git's own limits on what submodules may fetch.
 */
static void close_git_transports(environment *variables, const char *stubs)
{
    const char *stub = cordon_path_join(
        variables->memory, stubs,
        cordon_format(variables->memory, "cordon-offline%s", cordon_system.program_suffix));

    /* A bare name needs no shell, and Git for Windows puts an ssh of its own first in PATH. */
    cordon_environment_set(variables, "GIT_SSH_COMMAND", "cordon-offline");
    cordon_environment_set(variables, "GIT_SSH_VARIANT", "ssh");
    cordon_environment_set(variables, "GIT_PROXY_COMMAND", stub);
}

void cordon_set_git_variables(environment *variables, const run_plan *plan, const char *proxy_url)
{
    if (!plan->network) {
        override_git_proxies(variables, plan, proxy_url);
        close_git_transports(variables, cordon_tools_stubs(variables->memory, plan));
    }
    /* Schannel has no credentials under restricting SIDs. Git for Windows carries OpenSSL too. */
    if (ON_WINDOWS && !plan->compatible && (plan->network || plan->allowed_hosts.count))
        configure_git(variables, "http.sslBackend", "openssl");
}
