/* What the command's tools are told about the network. docs/network.md lists it all. */
#include "env/env.h"

#include <string.h>

#include "backend.h"
#include "git/git.h"
#include "base/base.h"
#include "proxy/http.h"
#include "state/state.h"

enum { GIT_FILE_LIMIT = 1 << 20, MOST_GIT_FILES = 32, GIT_SETTINGS_LIMIT = 16 * 1024 };

/* Whether the names differ only as Python and npm let them: in case, or by - for _. */
static bool is_spelling_of(const char *entry, const char *name)
{
    for (; *name; entry++, name++)
        if ((*entry == '-' ? '_' : cordon_lower(*entry)) != cordon_lower(*name))
            return false;
    return *entry == '=';
}

/* Sets `name` after removing its every spelling. A NULL value only removes. */
static void override(environment *variables, const char *name, const char *value)
{
    for (size_t i = 0; i < variables->entries.count && !variables->memory->failed;) {
        const char *entry = variables->entries.items[i];

        if (cordon_start_alike(entry, name) && is_spelling_of(entry, name))
            cordon_environment_set(variables, cordon_copy(variables->memory, entry, strlen(name)),
                                   NULL);
        else
            i++;
    }
    cordon_environment_set(variables, name, value);
}

/* Windows keeps only the second, which answers to both: a pair there breaks MSBuild. */
static void override_in_both_cases(environment *variables, const char *upper, const char *value)
{
    char lower[32] = "";

    for (size_t i = 0; upper[i]; i++)
        lower[i] = cordon_lower(upper[i]);
    override(variables, upper, value);
    cordon_environment_set(variables, lower, value);
}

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
static void point_git_at(environment *variables, const run_plan *plan, const char *url)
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

static void point_pip_at(environment *variables, const run_plan *plan, unsigned port)
{
    bool has_hosts = plan->allowed_hosts.count > 0;
    const char *url =
        cordon_format(variables->memory, "http://" LOCAL_PASS_USER "@127.0.0.1:%u", port);

    /*
     * Only PIP_PROXY outranks pip's files, but it takes localhost through the proxy too. That works
     * where loopback is shared. Elsewhere it is left out unless pip has somewhere to go.
     */
    override(variables, "PIP_PROXY", cordon_network_is_advisory || has_hosts ? url : NULL);
    /* pip retries a refusal for 8 s. Its first retry is at once, and prints the reason. */
    if (!has_hosts || !cordon_environment_get(variables, "PIP_RETRIES"))
        override(variables, "PIP_RETRIES", "1");
}

void cordon_environment_go_offline(environment *variables, const run_plan *plan,
                                   unsigned proxy_port)
{
    static const char *const read_in_both_cases[] = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY",
                                                     "FTP_PROXY"};
    static const char *const above_config_files[] = {"npm_config_proxy", "npm_config_https_proxy",
                                                     "CARGO_HTTP_PROXY"};
    static const char local_hosts[] = "localhost,127.0.0.1,::1";
    const char *url = cordon_format(variables->memory, "http://127.0.0.1:%u", proxy_port);
    const char *stubs = cordon_tools_stubs(variables->memory, plan);

    for (size_t i = 0; i < COUNT_OF(read_in_both_cases); i++)
        override_in_both_cases(variables, read_in_both_cases[i], url);
    for (size_t i = 0; i < COUNT_OF(above_config_files); i++)
        override(variables, above_config_files[i], url);
    override_in_both_cases(variables, "NO_PROXY", local_hosts);
    override(variables, "npm_config_noproxy", local_hosts);
    /* Some versions of Node warn about it at every start, so it is set only where it matters. */
    if (cordon_network_is_advisory || plan->allowed_hosts.count > 0)
        override(variables, "NODE_USE_ENV_PROXY", "1");
    point_pip_at(variables, plan, proxy_port);
    point_git_at(variables, plan, url);
    close_git_transports(variables, stubs);
    cordon_environment_prepend(variables, "PATH", stubs);
    if (plan->allowed_hosts.count > 0)
        cordon_environment_go_online(variables, plan);
}

void cordon_environment_go_online(environment *variables, const run_plan *plan)
{
#ifdef _WIN32
    /* Schannel has no credentials under restricting SIDs. Git for Windows carries OpenSSL too. */
    if (!plan->compatible)
        configure_git(variables, "http.sslBackend", "openssl");
#else
    (void)variables;
    (void)plan;
#endif
}
