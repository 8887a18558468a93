/* For --denials: from the paths that a back end saw fail to the facts that name them. */
#include "policy/policy.h"

enum { MOST_DENIALS = 1000 };

void cordon_report_denial(run_plan *plan, const char *path, denied_access access)
{
    if (plan->denied_paths.count > MOST_DENIALS)
        return;

    resolved_path place = cordon_resolve(&plan->memory, path, NULL);
    for (size_t i = 0; i < plan->denied_paths.count; i++)
        if (cordon_same_name(plan->denied_paths.items[i], place.path))
            return;

    /* A call can also fail for reasons that are not the sandbox's. */
    cordon_fact fact = cordon_verdict(plan, NULL, place);
    if (fact.state_code == CORDON_IS_WRITABLE ||
        (access == DENIED_READ && fact.state_code != CORDON_IS_HIDDEN))
        return;
    LIST_PUSH(&plan->memory, plan->denied_paths, place.path);
    fact.topic = CORDON_FACT_DENIED;
    if (plan->denied_paths.count > MOST_DENIALS)
        fact = (cordon_fact){CORDON_FACT_WARNING,
                             .reason = "over 1,000 paths were denied, and no more are named"};
    cordon_notify(&plan->listener, fact);
}
