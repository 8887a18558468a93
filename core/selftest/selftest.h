/* Trying the guarantees with a real confined child, in a scratch tree in the state folder. */
#ifndef CORDON_TRIAL_H
#define CORDON_TRIAL_H

#include "policy/policy.h"

/*
 * Tells `listener` a CORDON_FACT_CHECK for each guarantee, judged by the disk. Without `thorough`
 * it leaves out those that take time: the process tree and the network. An error means that the
 * child did not get to try them.
 */
cordon_status cordon_trial(run_plan *host, bool thorough, const fact_listener *listener,
                           cordon_error *error);

#endif
