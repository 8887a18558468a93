#include "policy/policy.h"

#include <string.h>

#include "state/state.h"
#include "base/base.h"

static const char *const agent_names[] = {".codex", ".agents"};

static const plan_root *root_by_rank(const run_plan *plan, size_t rank)
{
    return rank < plan->root_order.count ? &plan->roots.items[plan->root_order.items[rank]] : NULL;
}

/* How many roots come before the first `length` bytes of `path`. */
static size_t rank_of(const run_plan *plan, const char *path, size_t length)
{
    size_t low = 0, high = plan->root_order.count;

    while (low < high) {
        size_t middle = (low + high) / 2;

        if (cordon_compare_names(root_by_rank(plan, middle)->path, path, length) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const plan_root *cordon_plan_root_of(const run_plan *plan, const char *path)
{
    for (size_t length = strlen(path); length; length--) {
        if (path[length] && path[length] != cordon_system.separator)
            continue;

        const plan_root *root = root_by_rank(plan, rank_of(plan, path, length));
        if (root && strlen(root->path) == length && cordon_path_within(path, root->path))
            return root;
    }
    return NULL;
}

const plan_root *cordon_plan_root_within(const run_plan *plan, const char *folder)
{
    const plan_root *root = root_by_rank(plan, rank_of(plan, folder, SIZE_MAX));

    return root && cordon_path_within(root->path, folder) ? root : NULL;
}

static void insert_root(run_plan *plan, const char *path, const char *origin)
{
    size_t rank = rank_of(plan, path, SIZE_MAX), added = plan->roots.count;
    const plan_root *next = root_by_rank(plan, rank);

    if (next && cordon_same_name(next->path, path))
        return;
    LIST_PUSH(&plan->memory, plan->roots,
              ((plan_root){path, cordon_format(&plan->memory, "%s", origin)}));
    LIST_PUSH(&plan->memory, plan->root_order, added);
    if (plan->memory.failed)
        return;

    size_t *order = plan->root_order.items;
    memmove(order + rank + 1, order + rank, (added - rank) * sizeof(*order));
    order[rank] = added;
}

static cordon_status resolve_state(arena *memory, const cordon_policy *policy, resolved_path *state,
                                   cordon_error *error)
{
    const char *text = policy ? cordon_policy_get(policy, CORDON_STATE).text : NULL;

    if (!text)
        text = cordon_own_variable(memory, "CORDON_HOME");
    if (!text)
        text = cordon_default_state_folder(memory);
    if (!text)
        return cordon_fail(error, CORDON_REFUSED,
                           "there is no home folder to keep state in; set CORDON_HOME");
    return cordon_resolve_given(memory, text, NULL, state, error);
}

cordon_status cordon_plan_state(arena *memory, const cordon_policy *policy, const char **state,
                                cordon_error *error)
{
    resolved_path resolved = {0};

    TRY(resolve_state(memory, policy, &resolved, error));
    *state = resolved.path;
    return CORDON_OK;
}

static bool is_in_protected_name(arena *memory, const char *path)
{
    /* Only at the end: agents keep their worktrees in ~/.codex. */
    for (size_t i = 0; i < COUNT_OF(agent_names); i++) {
        if (cordon_same_name(cordon_path_name(path), agent_names[i]))
            return true;
    }
    for (; *cordon_path_name(path); path = cordon_path_parent(memory, path)) {
        if (cordon_same_name(cordon_path_name(path), ".git"))
            return true;
    }
    return false;
}

const char *cordon_true_home(arena *memory)
{
    const char *home = cordon_user_folder(memory);
    const char *canonical = home ? cordon_canonical(memory, home) : NULL;

    return canonical ? canonical : home;
}

const char *cordon_root_objection(arena *memory, const char *path, const char *home)
{
    if (!*cordon_path_name(path))
        return "it is the top of a drive or file system";
    if (home && cordon_path_within(home, path))
        return cordon_same_name(home, path) ? "it is your home folder"
                                            : "it holds your home folder";
    if (cordon_is_system_folder(memory, path))
        return "it is a system folder";
    return is_in_protected_name(memory, path) ? "it is or lies inside a protected path" : NULL;
}

static cordon_status resolve_folder(run_plan *plan, setting_value given, const char *role,
                                    resolved_path *folder, cordon_error *error)
{
    TRY(cordon_resolve_given(&plan->memory, given.text, given.folder, folder, error));
    if (!cordon_local_prefix(folder->path))
        return cordon_fail(error, CORDON_REFUSED,
                           "%s cannot be %s (%s): it is remote or a device; work on a local NTFS "
                           "drive, or for WSL's files run Cordon inside WSL",
                           folder->path, role, given.origin);
    if (folder->kind != FILE_IS_FOLDER)
        return cordon_fail(error, CORDON_INVALID, "%s cannot be %s (%s): %s", folder->path, role,
                           given.origin,
                           folder->kind == FILE_IS_MISSING ? "it does not exist"
                           : folder->kind == FILE_IS_OTHER ? "it is not a folder"
                                                           : "it cannot be reached");
    return CORDON_OK;
}

static cordon_status add_root(run_plan *plan, const resolved_path *folder, const char *origin,
                              const char *home, cordon_error *error)
{
    const char *objection = cordon_root_objection(&plan->memory, folder->path, home);

    if (objection && !plan->is_trial)
        return cordon_fail(error, CORDON_REFUSED,
                           "%s cannot be a root: %s; choose a project's folder, or use --read-only",
                           folder->path, objection);
    cordon_guard_links(plan, folder,
                       (restricted_path){.rule = "a link that leads to a root",
                                         .origin = origin,
                                         .kind = PROTECT_THIS_RUN});
    insert_root(plan, folder->path, origin);
    return CORDON_OK;
}

static cordon_status add_roots(run_plan *plan, const cordon_policy *policy, cordon_error *error)
{
    setting_value given = cordon_policy_get(policy, CORDON_WORKSPACE);
    const value_list *extra = &policy->values[CORDON_WRITE];
    resolved_path folder = {0};

    TRY(resolve_folder(plan, given, "the workspace", &folder, error));
    plan->workspace = folder.path;
    if (cordon_policy_departs(policy, CORDON_MODE))
        return CORDON_OK;

    const char *home = cordon_true_home(&plan->memory);
    TRY(add_root(plan, &folder, given.origin, home, error));
    for (size_t i = 0; i < extra->count; i++) {
        TRY(resolve_folder(plan, extra->items[i], "a root", &folder, error));
        TRY(add_root(plan, &folder, extra->items[i].origin, home, error));
    }
    return CORDON_OK;
}

static cordon_status guard_asked(run_plan *plan, const value_list *paths, restricted_path like,
                                 cordon_error *error)
{
    for (size_t i = 0; i < paths->count; i++) {
        setting_value given = paths->items[i];
        resolved_path inside = {0}, here = {0};

        like.origin = given.origin;
        TRY(cordon_resolve_given(&plan->memory, given.text, plan->workspace, &inside, error));
        /* In `-C app --protect app/keys`, guarding only app/app/keys would leave the keys open. */
        if (!given.folder)
            TRY(cordon_resolve_given(&plan->memory, given.text, NULL, &here, error));

        bool also_here =
            here.path && here.kind != FILE_IS_MISSING && !cordon_same_name(here.path, inside.path);
        if (also_here)
            cordon_guard(plan, &here, like);
        if (!also_here || inside.kind != FILE_IS_MISSING)
            cordon_guard(plan, &inside, like);
    }
    return CORDON_OK;
}

static cordon_status guard_own_file(run_plan *plan, const char *path, const char *rule,
                                    cordon_error *error)
{
    resolved_path file = {0};

    TRY(cordon_resolve_given(&plan->memory, path, NULL, &file, error));
    cordon_guard(plan, &file,
                 (restricted_path){.rule = rule, .origin = "default", .kind = PROTECT_ALWAYS});
    return CORDON_OK;
}

static cordon_status guard_own_files(run_plan *plan, const cordon_policy *policy,
                                     const resolved_path *state, cordon_error *error)
{
    const char *program = cordon_own_program(&plan->memory);
    const char *config = cordon_policy_get(policy, CORDON_CONFIG).text;

    if (!program)
        return cordon_fail_os(error, "find", "this program's own file");
    cordon_guard(
        plan, state,
        (restricted_path){.rule = "Cordon's state", .origin = "default", .kind = PROTECT_ALWAYS});
    TRY(guard_own_file(plan, program, "Cordon's program", error));
    return config ? guard_own_file(plan, config, "the config file in use", error) : CORDON_OK;
}

static cordon_status guard_names(run_plan *plan, cordon_error *error)
{
    const restricted_path like = {.rule = "a protected name at the top of a root",
                                  .origin = "default",
                                  .kind = PROTECT_ALWAYS};

    for (size_t i = 0; i < plan->roots.count; i++) {
        TRY(cordon_guard_repository(plan, &plan->roots.items[i], error));
        for (size_t name = 0; name < COUNT_OF(agent_names); name++)
            cordon_guard_name(plan, plan->roots.items[i].path, agent_names[name], like);
    }
    return CORDON_OK;
}

static text_list copy_list(arena *memory, const value_list *values)
{
    text_list texts = {0};

    for (size_t i = 0; i < values->count; i++)
        LIST_PUSH(memory, texts, cordon_format(memory, "%s", values->items[i].text));
    return texts;
}

static void copy_settings(run_plan *plan, const cordon_policy *policy)
{
    uint64_t keep_ms = 0;

    plan->listener = policy->listener;
    plan->promises_wait = policy->promises_wait;
    plan->is_trial = policy->is_trial;
    plan->network = cordon_policy_departs(policy, CORDON_NETWORK);
    plan->compatible = cordon_policy_departs(policy, CORDON_ISOLATION);
    cordon_parse_duration(cordon_policy_get(policy, CORDON_TIMEOUT).text, 1, &plan->timeout_ms);
    cordon_parse_duration(cordon_policy_get(policy, CORDON_KEEP_MINUTES).text, 60, &keep_ms);
    if (plan->timeout_ms)
        plan->deadline =
            (policy->started ? policy->started : cordon_clock()) + (int64_t)plan->timeout_ms;
    plan->keep_seconds = (uint32_t)((keep_ms + 999) / 1000);
    plan->allowed_hosts = copy_list(&plan->memory, &policy->values[CORDON_ALLOW_HOST]);
    plan->variable_rules = copy_list(&plan->memory, &policy->values[CORDON_HIDE_ENV]);
}

cordon_status cordon_plan_make(run_plan *plan, const cordon_policy *policy, cordon_error *error)
{
    resolved_path state = {0};

    *plan = (run_plan){0};
    TRY(cordon_check_memory(&policy->memory, error));
    copy_settings(plan, policy);
    TRY(resolve_state(&plan->memory, policy, &state, error));
    plan->state = state.path;
    plan->tools = cordon_path_join(&plan->memory, plan->state, cordon_tools_name());

    TRY(add_roots(plan, policy, error));
    TRY(guard_names(plan, error));
    TRY(guard_asked(plan, &policy->values[CORDON_PROTECT],
                    (restricted_path){.rule = "asked to be protected", .kind = PROTECT_THIS_RUN},
                    error));
    TRY(guard_asked(plan, &policy->values[CORDON_HIDE],
                    (restricted_path){.rule = "asked to be hidden", .kind = HIDE_THIS_RUN}, error));
    if (!plan->is_trial) {
        TRY(guard_own_files(plan, policy, &state, error));
        if (plan->roots.count)
            plan->cache = cordon_cache_path(&plan->memory, plan->state, plan->workspace);
    }
    return cordon_guards_settle(plan, error);
}

void cordon_plan_free(run_plan *plan)
{
    cordon_arena_free(&plan->memory);
}
