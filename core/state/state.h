/* What Cordon keeps in its state folder on both systems. */
#ifndef CORDON_STATE_H
#define CORDON_STATE_H

#include "policy/policy.h"

/* Each workspace's private cache for package managers and compilers. */

const char *cordon_cache_path(arena *memory, const char *state, const char *workspace);
/* Notes whose cache plan->cache is and makes its parent. Call it before creating that folder. */
cordon_status cordon_cache_register(run_plan *plan, cordon_error *error);
void cordon_cache_list(const char *state, const fact_listener *listener);
/* Removes the cache of `workspace`, or with NULL every cache. */
cordon_status cordon_cache_remove(const char *state, const char *workspace,
                                  const fact_listener *listener, cordon_error *error);

/*
 * The files that the library carries and keeps in the state folder, so that it needs no program
 * beside it: the helper, and in bin/ its copies that stand in for ssh, scp and sftp.
 */

/* The name of this build's folder of tools. */
const char *cordon_tools_name(void);
/* Makes plan->tools, and the state folder, unless they are there. */
cordon_status cordon_tools_install(run_plan *plan, cordon_error *error);
const char *cordon_tools_helper(run_plan *plan);
const char *cordon_tools_stubs(arena *memory, const run_plan *plan);
/* The folder of the sitecustomize.py that Python needs on Windows. */
const char *cordon_tools_python(arena *memory, const run_plan *plan);

#endif
