/* The calls that look at, add to and clear what Cordon keeps between runs. */
#include <string.h>

#include "backend.h"
#include "state/state.h"
#include "base/base.h"

const char *cordon_version(void)
{
    return CORDON_VERSION;
}

cordon_status cordon_state_folder(char *buffer, size_t size, cordon_error *error)
{
    arena memory = {0};
    const char *state = "";
    cordon_status status = cordon_plan_state(&memory, NULL, &state, error);

    if (status == CORDON_OK && strlen(state) >= size)
        status = cordon_fail(error, CORDON_INVALID, "the state folder's path is too long");
    if (status == CORDON_OK)
        memcpy(buffer, state, strlen(state) + 1);
    cordon_arena_free(&memory);
    return status;
}

cordon_status cordon_setup(const cordon_policy *policy, cordon_error *error)
{
    run_plan plan;
    cordon_status status = cordon_plan_make(&plan, policy, error);

    if (status == CORDON_OK)
        status = cordon_backend_accepts(&plan, error);
    if (status == CORDON_OK)
        status = cordon_tools_install(&plan, error);
    if (status == CORDON_OK)
        status = cordon_backend_setup(&plan, error);
    cordon_plan_free(&plan);
    return status;
}

cordon_status cordon_traces(const cordon_policy *policy, cordon_error *error)
{
    arena memory = {0};
    const char *state = NULL;
    cordon_status status = cordon_plan_state(&memory, policy, &state, error);

    if (status == CORDON_OK)
        status = cordon_backend_status(state, &policy->listener, error);
    if (status == CORDON_OK)
        cordon_cache_list(state, &policy->listener);
    cordon_arena_free(&memory);
    return status;
}

cordon_status cordon_revoke(const cordon_policy *policy, const char *path, cordon_error *error)
{
    arena memory = {0};
    resolved_path place = {0};
    const char *state = NULL;
    cordon_status status = cordon_plan_state(&memory, policy, &state, error);

    if (status == CORDON_OK && path)
        status = *path ? cordon_resolve_given(&memory, path, NULL, &place, error)
                       : cordon_fail(error, CORDON_INVALID, "the path to revoke is empty");
    if (status == CORDON_OK)
        status = cordon_backend_revoke(state, place.path, &policy->listener, error);
    if (status == CORDON_OK)
        status = cordon_cache_remove(state, place.path, &policy->listener, error);
    cordon_arena_free(&memory);
    return status;
}
