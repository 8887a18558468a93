/* Who runs the self-test: `cordon doctor`, and on Windows the first run of each build. */
#include "backend.h"
#include "selftest/selftest.h"
#include "state/state.h"

static void report(const cordon_policy *policy, const char *name, cordon_fact_state state,
                   const char *reason)
{
    cordon_notify(&policy->listener, (cordon_fact){.topic = CORDON_FACT_CHECK,
                                                   .subject = name,
                                                   .state_code = state,
                                                   .reason = reason});
}

cordon_status cordon_doctor(const cordon_policy *policy, cordon_error *error)
{
    run_plan plan;
    state_use use = {0};
    cordon_error found;

    /* People ask the doctor from anywhere: a folder that cannot be a root breaks no guarantee. */
    bool usable = cordon_plan_make(&plan, policy, &found) == CORDON_OK &&
                  cordon_backend_accepts(&plan, &found) == CORDON_OK;
    if (!plan.helper) {
        *error = found;
        cordon_plan_free(&plan);
        return error->status;
    }
    report(policy, "system", CORDON_IS_NOTE, cordon_os_build(&plan.memory));
    if (!usable) {
        report(policy, "workspace", CORDON_IS_NOTE, found.message);
        plan.roots.count = plan.root_order.count = plan.restricted.count = 0;
        plan.workspace = plan.state;
    }
    plan.cache = NULL;
    if (cordon_state_acquire(&use, &plan, &found) != CORDON_OK ||
        cordon_self_test(&plan, true, &policy->listener, &found) != CORDON_OK)
        report(policy, "sandbox", CORDON_IS_BROKEN, found.message);
    cordon_backend_diagnose(&plan);
    cordon_state_release(&use);

    cordon_status status = cordon_check_memory(&plan.memory, error);
    cordon_plan_free(&plan);
    return status;
}

static void keep_first_failure(void *context, const cordon_fact *fact)
{
    cordon_error *failure = context;

    if (fact->state_code != CORDON_IS_HELD && failure->status == CORDON_OK)
        cordon_fail(failure, CORDON_REFUSED, "%s", fact->reason);
}

cordon_status cordon_self_check(run_plan *plan, cordon_error *error)
{
    enum { TURN_MS = 60 * 1000 };
    file_lock turn;

    if (!ON_WINDOWS)
        return CORDON_OK;

    arena *memory = &plan->memory;
    const char *stamp = cordon_path_join(
        memory, plan->helper,
        cordon_format(memory, "%s passed on %s", CORDON_VERSION, cordon_os_build(memory)));
    if (cordon_file_size(stamp) >= 0)
        return CORDON_OK;

    /* The lock only spares first runs that start together the same work. */
    (void)cordon_lock_file(&turn, cordon_join(memory, stamp, '.', "lock"), LOCK_EXCLUSIVE, TURN_MS);
    cordon_error failure = {CORDON_OK, 0, ""};
    if (cordon_file_size(stamp) < 0 &&
        cordon_self_test(plan, false, &(fact_listener){keep_first_failure, &failure}, error) !=
            CORDON_OK)
        failure = *error;
    if (failure.status == CORDON_OK)
        (void)cordon_append_byte(stamp); /* without it, the next run only checks again */
    cordon_unlock_file(&turn);
    if (failure.status == CORDON_OK)
        return CORDON_OK;
    *error = failure;
    error->status = CORDON_REFUSED;
    return cordon_fail_within(error,
                              "the self-check failed, so nothing runs (`cordon doctor` has more)");
}
