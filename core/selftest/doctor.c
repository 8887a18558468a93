#include "backend.h"
#include "base/base.h"
#include "state/state.h"
#include "selftest/selftest.h"

static void tell(const cordon_policy *policy, const char *name, cordon_fact_state state,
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
    cordon_error found;

    /* People ask the doctor from anywhere: a folder that cannot be a root breaks no guarantee. */
    bool usable = cordon_plan_make(&plan, policy, &found) == CORDON_OK &&
                  cordon_backend_accepts(&plan, &found) == CORDON_OK;
    if (!plan.tools) {
        *error = found;
        cordon_plan_free(&plan);
        return error->status;
    }
    tell(policy, "system", CORDON_IS_NOTE, cordon_os_build(&plan.memory));
    if (!usable) {
        tell(policy, "workspace", CORDON_IS_NOTE, found.message);
        plan.roots.count = plan.root_order.count = plan.restricted.count = 0;
        plan.workspace = plan.state;
    }
    if (cordon_tools_install(&plan, &found) != CORDON_OK ||
        cordon_trial(&plan, true, &policy->listener, &found) != CORDON_OK)
        tell(policy, "sandbox", CORDON_IS_BROKEN, found.message);
    cordon_backend_diagnose(&plan);

    cordon_status status = cordon_check_memory(&plan.memory, error);
    cordon_plan_free(&plan);
    return status;
}
