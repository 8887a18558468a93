/* The command's environment. Failures show in the arena. */
#ifndef CORDON_ENV_H
#define CORDON_ENV_H

#include "policy/policy.h"

typedef struct environment {
    arena *memory;
    text_list entries; /* NAME=VALUE, ended by NULL */
} environment;

/*
 * Chooses the folders of the command's tools. Returns the work for helper_seed, which has to run
 * before the command, or "".
 */
const char *cordon_environment_plan(run_plan *plan, const cordon_command *command);

/*
 * `inherited` after the plan's rules for variables, with CORDON, the temp folder, the caches and,
 * with the network off, what leads to the proxy on 127.0.0.1:`proxy_port`.
 */
environment cordon_environment_make(run_plan *plan, const char *const *inherited, const char *temp,
                                    unsigned proxy_port);

/* Why a command could use a canonical folder to have its code run outside, or NULL. */
const char *cordon_tool_folder_objection(run_plan *plan, const char *folder);

/* NULL if unset. */
const char *cordon_environment_get(const environment *variables, const char *name);
void cordon_environment_remove(environment *variables, const char *name, spelling accepted);
/* Replaces every entry of that name, as the system compares names; a NULL value removes them. */
void cordon_environment_set(environment *variables, const char *name, const char *value);
/* Puts `folder` first in a list such as PATH. */
void cordon_environment_prepend(environment *variables, const char *name, const char *folder);

/* For the files of this folder. */

bool cordon_may_fetch(const run_plan *plan);
/* `path` is as the user spelled it. */
bool cordon_is_writable(run_plan *plan, const char *path);
/* Fills plan->tool_variables, and returns what cordon_environment_plan does. */
const char *cordon_choose_tool_folders(run_plan *plan, const environment *inherited,
                                       const char *const *arguments, const char *cache);
void cordon_set_proxy_variables(environment *variables, run_plan *plan, unsigned proxy_port);
void cordon_set_git_variables(environment *variables, const run_plan *plan, const char *proxy_url);

#endif
