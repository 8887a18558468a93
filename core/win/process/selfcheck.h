/* The floor is a level that Windows does not name, so it is tried before it is trusted. */
#ifndef CORDON_WIN_SELFCHECK_H
#define CORDON_WIN_SELFCHECK_H

#include "win/state/state.h"

/* Runs a trial, once for each build of Windows and of Cordon, and refuses unless all of it holds.
 */
cordon_status cordon_self_check(run_plan *plan, state_folder *state, cordon_error *error);

#endif
