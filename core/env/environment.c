/* Puts the command's environment together. */
#include "env/env.h"

#include <string.h>

#include "state/state.h"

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

static void go_offline(environment *variables, run_plan *plan, unsigned proxy_port)
{
    cordon_set_proxy_variables(variables, plan, proxy_port);
    /* With the ssh stubs alone in PATH, the folders that are searched by default would be lost. */
    if (!ON_WINDOWS && !cordon_environment_get(variables, "PATH"))
        cordon_environment_set(variables, "PATH", "/usr/local/bin:/usr/bin:/bin");
    cordon_environment_prepend(variables, "PATH", cordon_helper_stubs(variables->memory, plan));
}

bool cordon_may_fetch(const run_plan *plan)
{
    return plan->network || plan->allowed_hosts.count > 0;
}

bool cordon_is_writable(run_plan *plan, const char *path)
{
    const char *absolute = cordon_absolute(&plan->memory, plan->start, path);

    path = absolute ? cordon_resolve(&plan->memory, absolute, plan->workspace).path : "";
    for (size_t i = 0; i < plan->restricted.count; i++) {
        if (cordon_path_within(path, plan->restricted.items[i].path))
            return false;
    }
    return cordon_plan_root_of(plan, path) != NULL;
}

const char *cordon_environment_plan(run_plan *plan, const cordon_command *command)
{
    environment variables = inherit(plan, command->environment);

    plan->arguments = command->arguments;
    if (!plan->cache)
        return "";
    return cordon_choose_tool_folders(plan, &variables, command->arguments, plan->cache);
}

static void set_entry(environment *variables, const char *entry)
{
    const char *name = cordon_copy(variables->memory, entry, strcspn(entry, "="));

    /* npm reads every spelling, and the last wins. */
    cordon_environment_remove(variables, name,
                              cordon_wildcard_match("npm_*", cordon_span(name)) ? SPELLING_ANY
                                                                                : SPELLING_EXACT);
    LIST_PUSH(variables->memory, variables->entries, entry);
}

static void set_temp_folder(environment *variables, run_plan *plan, const char *temp)
{
    static const char *const names[] = {"TEMP", "TMP", "TMPDIR"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const char *chosen = cordon_environment_get(variables, names[i]);

        if (!chosen || !*chosen || !cordon_is_writable(plan, chosen))
            cordon_environment_set(variables, names[i], temp);
    }
}

environment cordon_environment_make(run_plan *plan, const char *const *inherited, const char *temp,
                                    unsigned proxy_port)
{
    environment variables = inherit(plan, inherited);

    cordon_environment_set(&variables, "CORDON", "1");
    set_temp_folder(&variables, plan, temp);
    if (cordon_environment_get(&variables, "PWD") && !cordon_system.ignores_case)
        cordon_environment_set(&variables, "PWD", plan->start);
    /* A read-only run has its cache in its temp folder, which has had no name until now. */
    if (!plan->cache && plan->arguments)
        (void)cordon_choose_tool_folders(plan, &variables, plan->arguments, temp);
    for (size_t i = 0; i < plan->tool_variables.count; i++)
        set_entry(&variables, plan->tool_variables.items[i]);
    if (!plan->network)
        go_offline(&variables, plan, proxy_port);
    cordon_set_git_variables(&variables, plan,
                             cordon_format(&plan->memory, "http://127.0.0.1:%u", proxy_port));
    return variables;
}
