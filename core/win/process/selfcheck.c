#include "win/process/selfcheck.h"

#include <string.h>

#include "base/base.h"
#include "selftest/selftest.h"

static void hear(void *context, const cordon_fact *fact)
{
    cordon_error *error = context;

    if (fact->state_code != CORDON_IS_HELD && error->status == CORDON_OK)
        cordon_fail(error, CORDON_REFUSED, "%s", fact->reason);
}

static cordon_status check(run_plan *plan, const char *stamp, cordon_error *error)
{
    cordon_error verdict = {CORDON_OK, 0, ""};

    if (cordon_file_size(stamp) >= 0)
        return CORDON_OK;
    TRY(cordon_trial(plan, false, &(fact_listener){hear, &verdict}, error));
    if (verdict.status != CORDON_OK) {
        *error = verdict;
        return verdict.status;
    }
    cordon_append_byte(stamp); /* without it, the next run only checks again */
    return CORDON_OK;
}

cordon_status cordon_self_check(run_plan *plan, state_folder *state, cordon_error *error)
{
    const char *stamp =
        cordon_path_join(&plan->memory, plan->tools,
                         cordon_format(&plan->memory, "%s passed on %s", CORDON_VERSION,
                                       cordon_os_build(&plan->memory)));

    if (plan->is_trial || cordon_file_size(stamp) >= 0)
        return CORDON_OK;
    TRY(cordon_state_lock(state, SELF_CHECK_KEY, error));

    cordon_status status = check(plan, stamp, error);
    cordon_state_unlock(state, SELF_CHECK_KEY);
    if (status == CORDON_OK)
        return CORDON_OK;
    error->status = CORDON_REFUSED;
    return cordon_fail_within(error,
                              "the self-check failed, so nothing runs (`cordon doctor` has more)");
}
