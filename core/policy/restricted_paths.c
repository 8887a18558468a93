#include "policy/policy.h"

#include <stdlib.h>

#include "base/base.h"

static void add(run_plan *plan, const char *path, file_kind found, restricted_path guard)
{
    guard.path = path;
    guard.found = found;
    guard.origin = cordon_format(&plan->memory, "%s", guard.origin); /* the policy may go first */
    LIST_PUSH(&plan->memory, plan->restricted, guard);
}

void cordon_guard_links(run_plan *plan, const resolved_path *target, restricted_path like)
{
    if (like.kind == HIDE_THIS_RUN)
        like.kind = PROTECT_THIS_RUN;
    for (size_t i = 0; i < target->links.count; i++)
        add(plan, target->links.items[i], FILE_IS_LINK, like);
}

void cordon_guard(run_plan *plan, const resolved_path *target, restricted_path like)
{
    cordon_guard_links(plan, target, like);
    if (!target->obstacle || target->kind == FILE_IS_UNKNOWN) {
        add(plan, target->path, target->kind, like);
        return;
    }
    /* While that file stays, nothing can appear below it. */
    if (like.kind == HIDE_THIS_RUN)
        like.kind = PROTECT_THIS_RUN;
    add(plan, target->obstacle, FILE_IS_OTHER, like);
}

resolved_path cordon_guard_name(run_plan *plan, const char *folder, const char *name,
                                restricted_path like)
{
    const char *path = cordon_path_join(&plan->memory, folder, name);
    resolved_path target = {path, cordon_file_kind(path), NULL, {0}};

    if (target.kind == FILE_IS_LINK)
        target = cordon_resolve(&plan->memory, path, folder);
    cordon_guard(plan, &target, like);
    return target;
}

static int compare_guards(const void *left, const void *right)
{
    const restricted_path *first = left, *second = right;
    int order = cordon_path_order(first->path, second->path);

    return order ? order : (int)second->kind - (int)first->kind;
}

static cordon_status check_guard(const run_plan *plan, const restricted_path *guard,
                                 cordon_error *error)
{
    const char *what = guard->kind == HIDE_THIS_RUN ? "hidden" : "protected";
    const plan_root *inside = cordon_plan_root_within(plan, guard->path);

    if (inside)
        return cordon_fail(error, CORDON_REFUSED,
                           "%s cannot be a root: it is inside the %s path %s (%s); choose a folder "
                           "outside it, or use --read-only",
                           inside->path, what, guard->path, guard->rule);
    if (guard->found == FILE_IS_UNKNOWN && (guard->root || guard->kind == HIDE_THIS_RUN))
        return cordon_fail(error, CORDON_REFUSED,
                           "%s cannot be %s (%s): it is not on a local disk, is no valid name, or "
                           "lies in a folder that you cannot search",
                           guard->path, what, guard->origin);
    if (guard->kind != HIDE_THIS_RUN)
        return CORDON_OK;
    if (cordon_path_within(plan->workspace, guard->path) ||
        cordon_path_within(plan->tools, guard->path))
        return cordon_fail(error, CORDON_REFUSED,
                           "%s cannot be hidden (%s): it holds the workspace or Cordon's state; "
                           "hide the paths within it instead",
                           guard->path, guard->origin);
    return CORDON_OK;
}

cordon_status cordon_guards_settle(run_plan *plan, cordon_error *error)
{
    restricted_list all = plan->restricted;
    const char *covered[HIDE_THIS_RUN + 1] = {NULL}; /* the latest guard of at least each kind */

    TRY(cordon_check_memory(&plan->memory, error));
    plan->restricted = (restricted_list){0};
    if (all.count)
        qsort(all.items, all.count, sizeof(*all.items), compare_guards);
    for (restricted_path *guard = all.items; guard < all.items + all.count; guard++) {
        guard->root = cordon_plan_root_of(plan, guard->path);
        if (covered[guard->kind] && cordon_path_within(guard->path, covered[guard->kind])) {
            if (!cordon_same_name(guard->path, guard[-1].path))
                LIST_PUSH(&plan->memory, plan->redundant, *guard);
            continue;
        }
        TRY(check_guard(plan, guard, error));
        if (!guard->root && (guard->kind != HIDE_THIS_RUN || guard->found == FILE_IS_MISSING)) {
            LIST_PUSH(&plan->memory, plan->redundant, *guard);
            if (guard->kind == HIDE_THIS_RUN)
                LIST_PUSH(&plan->memory, plan->missing_hidden, guard->path);
            continue;
        }
        LIST_PUSH(&plan->memory, plan->restricted, *guard);
        /* Nothing can appear within a missing path, so its guard is as good as any. */
        int strength = guard->found == FILE_IS_MISSING ? HIDE_THIS_RUN : (int)guard->kind;
        for (int kind = 0; kind <= strength; kind++) {
            if (!covered[kind] || !cordon_path_within(guard->path, covered[kind]))
                covered[kind] = guard->path;
        }
    }
    return cordon_check_memory(&plan->memory, error);
}
