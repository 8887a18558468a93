/* What a back end provides. CMake picks win/ or linux/. */
#ifndef CORDON_BACKEND_H
#define CORDON_BACKEND_H

#include "policy/policy.h"

typedef struct backend_run backend_run;

/*
 * Starts the command under the plan, which outlives the run and whose helper is installed. The back
 * end makes the temp folder, the cache, the environment and, with the network off, the proxy.
 * `command->environment` is never NULL. On an error nothing has started and nothing is left.
 */
cordon_status cordon_backend_spawn(run_plan *plan, const cordon_command *command, backend_run **run,
                                   cordon_error *error);
/* As cordon_wait_for and the calls after it in cordon.h. */
cordon_status cordon_backend_wait(backend_run *run, int milliseconds, cordon_outcome *outcome,
                                  cordon_error *error);
intptr_t cordon_backend_handle(const backend_run *run);
int64_t cordon_backend_id(const backend_run *run);
void cordon_backend_kill(backend_run *run, int signal);
void cordon_backend_free(backend_run *run);

/* Refuses a plan that this system cannot enforce. Quick: it runs before every launch. */
cordon_status cordon_backend_accepts(run_plan *plan, cordon_error *error);
/* Reports a CORDON_FACT_GUARANTEE each for files, processes and network. Quick too. */
void cordon_backend_describe(run_plan *plan);
/* Reports a CORDON_FACT_CHECK for each thing about this machine that its user should know. */
void cordon_backend_diagnose(run_plan *plan);
/* Corrects a CORDON_FACT_VERDICT where a run on this system would differ from the plan. */
void cordon_backend_explain(run_plan *plan, cordon_fact *verdict);
/* Whether a program that ignores the proxy reaches the network all the same. */
extern const bool cordon_network_is_advisory;

/* For `--git commit`. Where the private folder is not mounted, a stub sends git to it. */
extern const bool cordon_backend_mounts_git;
/* Creates plan->private_git.folder, empty, so that this run's command alone can write there. */
cordon_status cordon_backend_make_git_folder(run_plan *plan, cordon_error *error);
/* Runs a program, given by its full path and with all of `command` set, outside any sandbox. */
cordon_status cordon_backend_run_unconfined(const cordon_command *command, const char *folder,
                                            uint32_t *code, cordon_error *error);

/* As cordon_setup, cordon_traces and cordon_revoke, caches aside. `path` is canonical or NULL. */
cordon_status cordon_backend_setup(run_plan *plan, cordon_error *error);
cordon_status cordon_backend_status(const char *state, const fact_listener *listener,
                                    cordon_error *error);
cordon_status cordon_backend_revoke(const char *state, const char *path,
                                    const fact_listener *listener, cordon_error *error);

#endif
