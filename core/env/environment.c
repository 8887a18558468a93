#include "env/env.h"

#include <string.h>

#include "base/base.h"

static const struct {
    const char *variable, *folder;
} caches[] = {
    {"PIP_CACHE_DIR", "pip"}, {"UV_CACHE_DIR", "uv"},   {"npm_config_cache", "npm"},
    {"GOCACHE", "go"},        {"CCACHE_DIR", "ccache"}, {"CCACHE_TEMPDIR", "ccache-temp"},
};

static const char *value_of(const char *entry, const char *name)
{
    if (!cordon_start_alike(entry, name))
        return NULL;

    size_t length = strlen(name);
    return cordon_compare_names(entry, name, length) == 0 && entry[length] == '='
               ? entry + length + 1
               : NULL;
}

const char *cordon_environment_get(const environment *variables, const char *name)
{
    const char *value = NULL;

    for (size_t i = 0; !value && i < variables->entries.count; i++)
        value = value_of(variables->entries.items[i], name);
    return value;
}

void cordon_environment_set(environment *variables, const char *name, const char *value)
{
    text_list *entries = &variables->entries;
    size_t kept = 0;

    while (kept < entries->count && !value_of(entries->items[kept], name))
        kept++;
    for (size_t i = kept; i < entries->count; i++) {
        const char *entry = entries->items[i];

        entries->items[i] = NULL;
        if (!value_of(entry, name))
            entries->items[kept++] = entry;
    }
    entries->count = kept;
    if (value)
        LIST_PUSH(variables->memory, *entries, cordon_join(variables->memory, name, '=', value));
}

void cordon_environment_prepend(environment *variables, const char *name, const char *folder)
{
    const char *rest = cordon_environment_get(variables, name);

    if (rest && *rest)
        folder = cordon_join(variables->memory, folder, cordon_system.list_separator, rest);
    cordon_environment_set(variables, name, folder);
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
    environment variables = {&plan->memory, {0}};

    for (; *inherited; inherited++)
        LIST_PUSH(variables.memory, variables.entries, *inherited);
    cordon_environment_set(&variables, "CORDON", "1");
    cordon_environment_set(&variables, "TEMP", temp);
    cordon_environment_set(&variables, "TMP", temp);
    cordon_environment_set(&variables, "TMPDIR", temp);
    if (cordon_environment_get(&variables, "PWD") && !cordon_system.ignores_case)
        cordon_environment_set(&variables, "PWD", plan->workspace);
    redirect_caches(&variables, plan, plan->cache ? plan->cache : temp);
    if (plan->network)
        cordon_environment_go_online(&variables, plan);
    else
        cordon_environment_go_offline(&variables, plan, proxy_port);
    return variables;
}
