/* The Windows back end: the order in which a run is set up and taken down. */
#include <signal.h>

#include "backend.h"
#include "win/state/state.h"
#include "proxy/proxy.h"
#include "win/process/selfcheck.h"
#include "win/process/stage.h"
#include "win/process/token.h"
#include "state/state.h"

#define DLL_START_FAILED 0xC0000142 /* STATUS_DLL_INIT_FAILED */

struct backend_run {
    run_plan *plan;
    state_folder state;
    acquisition held;
    mark identity; /* the SID of this run alone */
    const char *temp;
    HANDLE temp_pin, token;
    TP_TIMER *timer;
    bool timed_out;
    proxy *proxy;
    stage scene;
};

static cordon_status get_ready(backend_run *run, cordon_error *error)
{
    run_plan *plan = run->plan;
    DWORD level;

    TRY(cordon_own_level(&level, error));
    TRY(cordon_shield_launcher(level, error));
    TRY(cordon_state_open(&run->state, &plan->memory, plan->state, error));
    run->held.plan = plan;
    run->held.state = &run->state;
    return cordon_self_check(plan, &run->state, error);
}

static cordon_status make_token(backend_run *run, cordon_error *error)
{
    arena *memory = &run->plan->memory;
    mark_list *carried = &run->held.sids;

    TRY(cordon_make_temp(&run->held, run->identity, &run->temp, &run->temp_pin, error));
    TRY(cordon_make_cache(&run->held, error));
    LIST_PUSH(memory, *carried, run->identity);
    LIST_PUSH(memory, *carried, run->scene.desktop.opener);
    LIST_PUSH(memory, *carried, ((mark){MARK_DENY_ALL, 0, 0}));
    LIST_PUSH(memory, *carried, ((mark){MARK_DENY_OTHERS, 0, 0}));
    /* A SID that went missing from this list would be a denial that went missing. */
    TRY(cordon_check_memory(memory, error));
    return cordon_make_token(memory, run->identity, carried, !run->plan->compatible, &run->token,
                             error);
}

/* On a thread of the system's pool, so that the timeout holds whether or not the host waits. */
static void CALLBACK time_out(TP_CALLBACK_INSTANCE *instance, void *context, TP_TIMER *timer)
{
    backend_run *run = context;

    (void)instance;
    (void)timer;
    run->timed_out = WaitForSingleObject(run->scene.process, 0) == WAIT_TIMEOUT;
    cordon_backend_kill(run, 0);
}

static void start_timer(backend_run *run)
{
    uint64_t from_now = 0 - run->plan->timeout_ms * TICKS_PER_MS;

    SetThreadpoolTimer(run->timer, &(FILETIME){(DWORD)from_now, (DWORD)(from_now >> 32)}, 0, 0);
}

static void stop_timer(backend_run *run)
{
    if (!run->timer)
        return;
    SetThreadpoolTimer(run->timer, NULL, 0, 0);
    WaitForThreadpoolTimerCallbacks(run->timer, TRUE);
    CloseThreadpoolTimer(run->timer);
    run->timer = NULL;
}

static cordon_status start(backend_run *run, const cordon_command *command, cordon_error *error)
{
    run_plan *plan = run->plan;
    unsigned port = 0;
    intptr_t listener;
    uint64_t keys[2];

    TRY(cordon_stage_open(&run->scene, error));
    TRY(get_ready(run, error));
    if (!cordon_random(keys, sizeof(keys)))
        return cordon_fail_os(error, "name", "this run");
    run->identity = (mark){MARK_GRANT, keys[0], 0};
    cordon_desktop_begin(&run->scene.desktop, &run->state, keys[1]);
    TRY(cordon_acquire(&run->held, error));
    TRY(make_token(run, error));
    if (!plan->network) {
        TRY(cordon_listen_on_loopback(&listener, &port, error));
        TRY(cordon_proxy_start(plan, command->environment, listener, &run->proxy, error));
    }

    environment variables = cordon_environment_make(plan, command->environment, run->temp, port);
    launch order = {.variables = &variables,
                    .folder = plan->workspace,
                    .streams = command->streams,
                    .token = run->token,
                    .run = run->identity};
    if (!plan->compatible)
        cordon_environment_prepend(&variables, "PYTHONPATH",
                                   cordon_tools_python(&plan->memory, plan));
    TRY(cordon_prepare_command(&variables, plan->workspace, command->arguments, &order.command,
                               error));
    if (plan->timeout_ms && (run->timer = CreateThreadpoolTimer(time_out, run, NULL)) == NULL)
        return cordon_fail_os(error, "start", "a timer");
    TRY(cordon_launch(&run->scene, &order, error));
    if (run->timer)
        start_timer(run);
    return CORDON_OK;
}

/* Marks that this run, or a killed one before it, has left are due to go some time. */
static void arrange_expiry(backend_run *run)
{
    if (!run->state.locks || run->plan->is_trial)
        return;
    cordon_sweep_temp(&run->state);
    if (!run->plan->keep_seconds)
        return;

    HANDLE sleeper = cordon_ensure_daemon(&run->state, cordon_tools_helper(run->plan),
                                          run->scene.process && run->held.count);
    if (run->scene.process)
        cordon_desktop_share(&run->scene.desktop, &run->state, sleeper);
    cordon_close(&sleeper);
}

static cordon_status take_down(backend_run *run, cordon_error *error)
{
    stop_timer(run);
    cordon_stage_clear(&run->scene);
    cordon_proxy_stop(run->proxy);
    run->proxy = NULL;
    cordon_close(&run->token);
    cordon_close(&run->temp_pin);
    if (run->temp) {
        cordon_remove(run->temp); /* what a scanner still holds goes in the next sweep */
        cordon_stop_using(&run->state, run->identity.key);
    }
    run->temp = NULL;

    cordon_status status = cordon_release(&run->held, error);
    /* No sleeper is left behind for marks that have gone already, only for others'. */
    if (run->state.locks && !run->plan->is_trial && (!run->plan->keep_seconds || run->held.keeps) &&
        cordon_expiry_expected(&run->state) && !cordon_in_use(&run->state, DAEMON_KEY)) {
        cordon_stop_daemon(&run->state);

        HANDLE sleeper = cordon_ensure_daemon(&run->state, cordon_tools_helper(run->plan), false);
        cordon_close(&sleeper);
    }
    cordon_close(&run->state.locks);
    return status;
}

cordon_status cordon_backend_spawn(run_plan *plan, const cordon_command *command, backend_run **run,
                                   cordon_error *error)
{
    backend_run *made = cordon_alloc(&plan->memory, sizeof(*made));

    if (!made)
        return cordon_check_memory(&plan->memory, error);
    made->plan = plan;

    cordon_status status = start(made, command, error);
    arrange_expiry(made); /* while the command is starting up */
    if (status == CORDON_OK)
        *run = made;
    else
        cordon_backend_free(made);
    return status;
}

cordon_status cordon_backend_wait(backend_run *run, int milliseconds, cordon_outcome *outcome,
                                  cordon_error *error)
{
    DWORD code = 0;
    cordon_error untidy;
    DWORD result =
        WaitForSingleObject(run->scene.process, milliseconds < 0 ? INFINITE : (DWORD)milliseconds);

    if (result == WAIT_TIMEOUT)
        return CORDON_RUNNING;

    cordon_status status =
        result == WAIT_FAILED ? cordon_fail_os(error, "wait for", "the command") : CORDON_OK;
    /* The command has run, so its status matters more than a mark that must wait for a sweep. */
    if (take_down(run, &untidy) != CORDON_OK)
        cordon_notify(&run->plan->listener, (cordon_fact){.topic = CORDON_FACT_WARNING,
                                                          .subject = run->plan->workspace,
                                                          .reason = untidy.message,
                                                          .remedy = "run `cordon revoke` on it"});
    if (status == CORDON_OK && !GetExitCodeProcess(run->scene.process, &code))
        status = cordon_fail_os(error, "read the status of", "the command");
    if (code == DLL_START_FAILED && !cordon_desktop_is_interactive(&run->scene.desktop))
        return cordon_fail(
            error, CORDON_REFUSED,
            "the command could not start: in a service or an ssh login, Windows keeps "
            "restricted programs off the window station; run Cordon from a desktop "
            "session");
    outcome->status = code;
    outcome->timed_out = run->timed_out;
    return status;
}

intptr_t cordon_backend_handle(const backend_run *run)
{
    return (intptr_t)run->scene.process;
}

int64_t cordon_backend_id(const backend_run *run)
{
    return GetProcessId(run->scene.process);
}

void cordon_backend_kill(backend_run *run, int signal)
{
    DWORD count;

    if (signal != SIGINT)
        cordon_stage_end(&run->scene);
    else if (run->scene.keyboard)
        WriteFile(run->scene.keyboard, "\x03", 1, &count, NULL);
}

void cordon_backend_free(backend_run *run)
{
    cordon_error ignored;

    take_down(run, &ignored);
    cordon_stage_close(&run->scene);
}

cordon_status cordon_backend_setup(run_plan *plan, cordon_error *error)
{
    backend_run run = {.plan = plan, .held.keeps = true};
    cordon_error later;
    cordon_status status = get_ready(&run, error);

    if (status == CORDON_OK)
        status = cordon_acquire(&run.held, error);

    cordon_status tidied = take_down(&run, status == CORDON_OK ? error : &later);

    return status == CORDON_OK ? tidied : status;
}
