/* A command's life: from policy to plan to back end. */
#include <stdlib.h>

#include "backend.h"
#include "commit/commit.h"
#include "env/env.h"
#include "helper/helper.h"
#include "selftest/selftest.h"
#include "state/state.h"

struct cordon_process {
    run_plan plan;
    state_use state;
    commit_run commits;
    backend_run *run;
    bool waited;
};

/*
 * The cache is the command's to change, and the user's folders may be hidden. So the helper seeds
 * it under the command's own plan, where neither a link nor a race can give it more.
 */
static cordon_status seed_cache(run_plan *plan, const cordon_command *command, cordon_error *error)
{
    const char *seeds = cordon_environment_plan(plan, command);

    if (!*seeds)
        return CORDON_OK;

    const char *beside = cordon_helper_beside(&plan->memory);
    const char *arguments[] = {beside ? beside : cordon_helper_program(&plan->memory, plan), "seed",
                               NULL};
    cordon_command helper = {arguments, command->environment, command->streams};
    text_list variables = plan->tool_variables;
    backend_run *run;
    cordon_outcome outcome;

    plan->tool_variables = (text_list){0};
    LIST_PUSH(&plan->memory, plan->tool_variables,
              cordon_join(&plan->memory, SEED_VARIABLE, '=', seeds));
    TRY(cordon_backend_spawn(plan, &helper, &run, error));

    cordon_status status = cordon_backend_wait(run, -1, &outcome, error);
    cordon_backend_free(run);
    plan->tool_variables = variables;
    return status;
}

static cordon_status start(cordon_process *process, const cordon_policy *policy,
                           cordon_command command, cordon_error *error)
{
    run_plan *plan = &process->plan;

    TRY(cordon_plan_make(plan, policy, error));
    cordon_describe(plan, policy);
    TRY(cordon_backend_accepts(plan, error));
    TRY(cordon_state_acquire(&process->state, plan, error));
    TRY(cordon_self_check(plan, error));
    if (!command.environment)
        command.environment = cordon_own_environment(&plan->memory);
    if (!command.environment)
        return cordon_fail_os(error, "read", "the environment");
    TRY(cordon_check_memory(&plan->memory, error));
    TRY(cordon_watch_repositories(plan, error));
    TRY(seed_cache(plan, &command, error));
    if (plan->commits)
        TRY(cordon_commit_begin(&process->commits, plan, command.environment, error));
    TRY(cordon_backend_spawn(plan, &command, &process->run, error));
    cordon_prune_start(&process->state);
    return CORDON_OK;
}

/* Once the command has gone. Each step is taken whatever came of the last, and only once. */
static cordon_status finish(cordon_process *process, cordon_error *error)
{
    cordon_error later;
    cordon_status status = cordon_check_repositories(&process->plan, error);
    cordon_status imported =
        cordon_commit_end(&process->commits, status == CORDON_OK ? error : &later);

    cordon_state_release(&process->state);
    return status == CORDON_OK ? imported : status;
}

cordon_status cordon_spawn(const cordon_policy *policy, const cordon_command *command,
                           cordon_process **process, cordon_error *error)
{
    *process = NULL;
    if (!command->arguments || !command->arguments[0])
        return cordon_fail(error, CORDON_INVALID, "no command was given");
    if (!*command->arguments[0])
        return cordon_fail(error, CORDON_NOT_FOUND, "the command's name is empty");

    cordon_process *started = calloc(1, sizeof(*started));
    if (!started)
        return cordon_fail(error, CORDON_FAILED, "out of memory");

    cordon_status status = start(started, policy, *command, error);
    if (status == CORDON_OK) {
        *process = started;
    } else {
        cordon_process_free(started);
    }
    return status;
}

cordon_status cordon_wait_for(cordon_process *process, int milliseconds, cordon_outcome *outcome,
                              cordon_error *error)
{
    *outcome = (cordon_outcome){0};
    if (process->waited)
        return cordon_fail(error, CORDON_INVALID, "this command has been waited for already");

    cordon_status status = cordon_backend_wait(process->run, milliseconds, outcome, error);
    if (status == CORDON_RUNNING)
        return status;
    process->waited = true;
    if (status == CORDON_OK)
        return finish(process, error);
    (void)finish(process, &(cordon_error){0});
    return status;
}

cordon_status cordon_wait(cordon_process *process, cordon_outcome *outcome, cordon_error *error)
{
    return cordon_wait_for(process, -1, outcome, error);
}

intptr_t cordon_process_handle(const cordon_process *process)
{
    return cordon_backend_handle(process->run);
}

int64_t cordon_process_id(const cordon_process *process)
{
    return cordon_backend_id(process->run);
}

void cordon_kill(cordon_process *process, int signal)
{
    cordon_backend_kill(process->run, signal);
}

void cordon_process_free(cordon_process *process)
{
    if (!process)
        return;
    if (process->run)
        cordon_backend_free(process->run);
    (void)finish(process, &(cordon_error){0});
    cordon_plan_free(&process->plan);
    free(process);
}
