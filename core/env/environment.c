/* Puts the command's environment together. */
#include "env/env.h"

#include <string.h>

#include "state/state.h"

static const struct {
    const char *variable, *folder;
} caches[] = {
    {"PIP_CACHE_DIR", "pip"}, {"UV_CACHE_DIR", "uv"},   {"npm_config_cache", "npm"},
    {"GOCACHE", "go"},        {"CCACHE_DIR", "ccache"}, {"CCACHE_TEMPDIR", "ccache-temp"},
};

/* Whether the last pattern to match the entry's name, from the rule `first` on, hides it. */
static bool is_hidden(const text_list *rules, size_t first, const char *entry)
{
    span name = {entry, strcspn(entry, "=")};

    for (size_t i = rules->count; i > first; i--) {
        const char *rule = rules->items[i - 1];

        if (!strchr(rule, '=') && cordon_wildcard_match(rule + (*rule == '!'), name))
            return *rule != '!';
    }
    return false;
}

static environment inherit(run_plan *plan, const char *const *inherited)
{
    const text_list *rules = &plan->variable_rules;
    environment variables = {&plan->memory, {0}};

    for (; *inherited; inherited++) {
        if (!is_hidden(rules, 0, *inherited))
            LIST_PUSH(variables.memory, variables.entries, *inherited);
    }
    for (size_t i = 0; i < rules->count; i++) {
        const char *rule = rules->items[i], *equals = strchr(rule, '=');

        if (equals && !is_hidden(rules, i, rule))
            cordon_environment_set(&variables,
                                   cordon_copy(variables.memory, rule, (size_t)(equals - rule)),
                                   equals + 1);
    }
    return variables;
}

static void go_offline(environment *variables, const run_plan *plan, unsigned proxy_port)
{
    cordon_set_proxy_variables(variables, plan, proxy_port);
    /* With the ssh stubs alone in PATH, the folders that are searched by default would be lost. */
    if (!ON_WINDOWS && !cordon_environment_get(variables, "PATH"))
        cordon_environment_set(variables, "PATH", "/usr/local/bin:/usr/bin:/bin");
    cordon_environment_prepend(variables, "PATH", cordon_helper_stubs(variables->memory, plan));
}

static void redirect_caches(environment *variables, const run_plan *plan, const char *cache)
{
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const char *chosen = cordon_environment_get(variables, caches[i].variable);

        /* A cache that the user has put in a root works as it is. */
        if (chosen && cordon_plan_root_of(plan, chosen))
            continue;
        cordon_environment_set(variables, caches[i].variable,
                               cordon_path_join(variables->memory, cache, caches[i].folder));
    }
    /* npm reads both spellings, and the later wins. */
    if (!cordon_system.ignores_case)
        cordon_environment_set(variables, "NPM_CONFIG_CACHE", NULL);
    /* uv would hard-link its cache into the workspace, which makes those files unchangeable. */
    if (!cordon_environment_get(variables, "UV_LINK_MODE"))
        cordon_environment_set(variables, "UV_LINK_MODE", "copy");
}

environment cordon_environment_make(run_plan *plan, const char *const *inherited, const char *temp,
                                    unsigned proxy_port)
{
    environment variables = inherit(plan, inherited);

    cordon_environment_set(&variables, "CORDON", "1");
    cordon_environment_set(&variables, "TEMP", temp);
    cordon_environment_set(&variables, "TMP", temp);
    cordon_environment_set(&variables, "TMPDIR", temp);
    if (cordon_environment_get(&variables, "PWD") && !cordon_system.ignores_case)
        cordon_environment_set(&variables, "PWD", plan->workspace);
    redirect_caches(&variables, plan, plan->cache ? plan->cache : temp);
    if (!plan->network)
        go_offline(&variables, plan, proxy_port);
    cordon_set_git_variables(&variables, plan,
                             cordon_format(&plan->memory, "http://127.0.0.1:%u", proxy_port));
    return variables;
}
