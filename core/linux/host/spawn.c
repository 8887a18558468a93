/* In the host: prepares a launch, clones init, and hears from it until the run ends. */
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "backend.h"
#include "state/state.h"
#include "linux/descriptor.h"
#include "env/env.h"
#include "base/base.h"
#include "linux/placeholder.h"
#include "proxy/proxy.h"
#include "linux/terminal.h"

enum {
    /* Above the ports that the kernel hands out, and far from those that test servers choose. */
    FIRST_PROXY_PORT = 61000,
    PROXY_PORTS = 4000,
    FOREGROUND_CHECK_MS = 100
};

struct backend_run {
    run_plan *plan;
    pid_t init; /* 0 once it has been reaped */
    pid_t id;
    int channel;
    proxy *proxy;
    cordon_error proxy_error;
    journal placeholders;
    terminal terminal;
};

static cordon_status prepare_command(launch *start, run_plan *plan, const cordon_command *command,
                                     cordon_error *error)
{
    arena *memory = &plan->memory;
    size_t count = 0;
    uint64_t tag;

    if (!cordon_random(&tag, sizeof(tag)))
        return cordon_fail_os(error, "name", "the temp folder");
    start->temp = cordon_format(memory, "/dev/shm/cordon-%08" PRIx32, (uint32_t)tag);
    start->proxy_port = plan->network ? 0 : FIRST_PROXY_PORT + (unsigned)(tag >> 32) % PROXY_PORTS;

    environment variables =
        cordon_environment_make(plan, command->environment, start->temp, start->proxy_port);
    const char *search_path = cordon_environment_get(&variables, "PATH");
    start->search_path = search_path ? search_path : "/usr/local/bin:/usr/bin:/bin";
    start->environment = variables.entries.items;

    while (command->arguments[count])
        count++;
    start->script_arguments = cordon_alloc(memory, (count + 2) * sizeof(char *));
    TRY(cordon_check_memory(memory, error));
    memcpy(start->script_arguments + 1, command->arguments, count * sizeof(char *));
    start->script_arguments[0] = "sh";
    return CORDON_OK;
}

static cordon_status prepare(backend_run *run, launch *start, const cordon_command *command,
                             cordon_error *error)
{
    run_plan *plan = run->plan;

    /* First, while a stream that the host has closed is not yet the number of something else. */
    for (int slot = 0; slot < SLOT_CHANNEL; slot++) {
        int stream = command->streams ? (int)command->streams[slot] : slot;

        start->slots[slot] = fcntl(stream, F_GETFD) < 0 ? -1 : stream;
        if (start->slots[slot] < 0 && command->streams)
            return cordon_fail(error, CORDON_INVALID, "stream %d is no open descriptor", slot);
    }
    start->takes_terminal = cordon_terminal_open(&run->terminal, start->slots);
    start->slots[SLOT_TERMINAL] = run->terminal.device;

    TRY(prepare_command(start, plan, command, error));
    cordon_view_plan(start, plan);
    return cordon_check_memory(&plan->memory, error);
}

static cordon_status clone_init(backend_run *run, launch *start, cordon_error *error)
{
    /* Unlike a parent-death signal, this follows the host and not the thread that spawns. */
    SCOPED int host = (int)syscall(SYS_pidfd_open, getpid(), 0);
    sigset_t all, before;
    int ends[2];

    if (host < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return cordon_fail_os(error, "connect to", "the sandbox");
    SCOPED int far_end = ends[1];
    run->channel = ends[0];
    start->slots[SLOT_CHANNEL] = far_end;
    start->slots[SLOT_HOST] = host;

    /* With no exit signal, neither the host's SIGCHLD handling nor its own waits can see init. */
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    long init = syscall(SYS_clone, CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID, 0, 0, 0, 0);
    if (init == 0)
        cordon_init_main(start);
    int code = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (init < 0)
        return cordon_fail_namespaces(error, code);
    run->init = run->id = run->terminal.group = (pid_t)init;
    /* If init is queued behind the host, the network is the longer job and should start first. */
    sched_yield();
    return CORDON_OK;
}

/* Waits for the next step of the set-up, which is to succeed. */
static cordon_status expect(backend_run *run, const launch *start, int *descriptor,
                            cordon_error *error)
{
    const char *name = start->arguments[0];
    message news;

    if (!cordon_channel_receive(run->channel, &news, descriptor))
        return cordon_fail(error, CORDON_FAILED, "the sandbox ended while it was being set up");
    switch (news.kind) {
    case MESSAGE_FAILED:
        return cordon_fail_code(error, (unsigned long)news.value, news.step, news.object);
    case MESSAGE_REFUSED:
        return cordon_fail_namespaces(error, news.value);
    case MESSAGE_NOT_FOUND:
        return cordon_fail(error, CORDON_NOT_FOUND, "%s: command not found", name);
    case MESSAGE_CANNOT_RUN:
        cordon_fail_code(error, (unsigned long)news.value,
                         news.value == ENOENT ? "find the interpreter of" : "run", name);
        return error->status = CORDON_CANNOT_RUN;
    default:
        return CORDON_OK;
    }
}

/* The host does its share while the network is made. */
static cordon_status start_run(backend_run *run, const cordon_command *command, cordon_error *error)
{
    run_plan *plan = run->plan;
    launch start = {.plan = plan,
                    .arguments = command->arguments,
                    .landlock = cordon_landlock_version(),
                    .is_root = geteuid() == 0};

    TRY(prepare(run, &start, command, error));
    TRY(clone_init(run, &start, error));
    if (!cordon_identity_map(&plan->memory, run->init)) {
        /* If init has failed already, its own reason is the true one. */
        cordon_status status = cordon_fail_namespaces(error, errno);
        if (poll(&(struct pollfd){.fd = run->channel, .events = POLLIN}, 1, 0) > 0)
            TRY(expect(run, &start, NULL, error));
        return status;
    }
    if (plan->cache) {
        TRY(cordon_cache_register(plan, error));
        if (!cordon_make_folders(plan->cache))
            return cordon_fail_os(error, "create", plan->cache);
    }
    TRY(cordon_journal_open(&run->placeholders, plan, error));
    cordon_channel_send(run->channel, MESSAGE_PROCEED, 0);

    int listening = -1;
    TRY(expect(run, &start, &listening, error));
    /* The command has started, so any trouble with the proxy is for the wait to report. */
    if (listening >= 0)
        cordon_proxy_start(plan, command->environment, listening, &run->proxy, &run->proxy_error);
    else if (!plan->network)
        cordon_fail_code(&run->proxy_error, EMFILE, "receive", "the proxy's socket");
    return CORDON_OK;
}

/* Ends whatever still runs and cleans up. The channel stays, for a cordon_kill that comes late. */
static void finish(backend_run *run)
{
    if (run->channel >= 0)
        (void)shutdown(run->channel, SHUT_RDWR);
    cordon_proxy_stop(run->proxy);
    run->proxy = NULL;
    if (run->init)
        (void)TEMP_FAILURE_RETRY(waitpid(run->init, NULL, __WALL));
    run->init = 0;
    cordon_terminal_close(&run->terminal);
    cordon_journal_close(&run->placeholders, run->plan);
}

cordon_status cordon_backend_spawn(run_plan *plan, const cordon_command *command, backend_run **run,
                                   cordon_error *error)
{
    backend_run *made = cordon_alloc(&plan->memory, sizeof(*made));

    if (!made)
        return cordon_check_memory(&plan->memory, error);
    *made =
        (backend_run){.plan = plan, .channel = -1, .placeholders.lock = -1, .terminal.device = -1};

    cordon_status status = start_run(made, command, error);
    /* Only now, when it keeps nobody waiting. */
    cordon_journal_sweep(&made->placeholders, plan);
    if (status == CORDON_OK)
        *run = made;
    else
        cordon_backend_free(made);
    return status;
}

/* Init has ended the tree. All this goes on while the kernel tears its namespaces down. */
static void tidy_early(backend_run *run)
{
    cordon_proxy_stop(run->proxy);
    run->proxy = NULL;
    cordon_journal_close(&run->placeholders, run->plan);
}

/* Follows the run until init's last message, which goes to `news`. */
static cordon_status follow(backend_run *run, int milliseconds, message *news, cordon_error *error)
{
    int64_t deadline = cordon_clock() + milliseconds;

    if (run->proxy_error.status != CORDON_OK)
        return (*error = run->proxy_error).status;
    while (news->kind != MESSAGE_EXITED && news->kind != MESSAGE_TIMED_OUT &&
           news->kind != MESSAGE_FAILED) {
        struct pollfd events[] = {{.fd = run->channel, .events = POLLIN}};

        if (cordon_terminal_offer(&run->terminal))
            cordon_backend_kill(run, SIGCONT);
        /* Nothing tells a process that it has come to the foreground. */
        int patience = run->terminal.is_wanted ? FOREGROUND_CHECK_MS : -1;
        int left = deadline > cordon_clock() ? (int)(deadline - cordon_clock()) : 0;
        if (milliseconds >= 0 && (patience < 0 || left < patience))
            patience = left > 0 ? left : 0;
        if (poll(events, COUNT_OF(events), patience) < 0 && errno != EINTR)
            return cordon_fail_os(error, "wait for", "the sandbox");
        if (!events[0].revents && !patience)
            return CORDON_RUNNING;
        if (!events[0].revents)
            continue;
        /* If init was killed, the kernel has killed all the rest. */
        if (!cordon_channel_receive(run->channel, news, NULL))
            *news = (message){.kind = MESSAGE_EXITED, .value = STATUS_KILLED};
        else if (news->kind >= MESSAGE_EXITED)
            tidy_early(run);
        if (news->kind == MESSAGE_KEY || news->kind == MESSAGE_STOPPED)
            cordon_terminal_hear(&run->terminal, news);
    }
    return CORDON_OK;
}

cordon_status cordon_backend_wait(backend_run *run, int milliseconds, cordon_outcome *outcome,
                                  cordon_error *error)
{
    message news = {0};
    cordon_status status = follow(run, milliseconds, &news, error);

    if (status == CORDON_RUNNING)
        return status;
    finish(run);
    TRY(status);
    if (news.kind == MESSAGE_FAILED)
        return cordon_fail_code(
            error, (unsigned long)news.value,
            cordon_format(&run->plan->memory, "let the command go on: cannot %s", news.step),
            news.object);

    int number = WIFSIGNALED(news.value) ? WTERMSIG(news.value) : 0;
    *outcome =
        (cordon_outcome){.status = (uint32_t)(number ? 128 + number : WEXITSTATUS(news.value)),
                         .signal = number,
                         .timed_out = news.kind == MESSAGE_TIMED_OUT};
    return CORDON_OK;
}

intptr_t cordon_backend_handle(const backend_run *run)
{
    return run->channel;
}

int64_t cordon_backend_id(const backend_run *run)
{
    return run->id;
}

void cordon_backend_kill(backend_run *run, int signal)
{
    int code = errno;

    /* Shutting the channel cannot fail for want of room, as a message could. */
    if (signal)
        cordon_channel_send(run->channel, MESSAGE_SIGNAL, signal);
    else
        (void)shutdown(run->channel, SHUT_WR);
    errno = code;
}

void cordon_backend_free(backend_run *run)
{
    if (!run)
        return;
    finish(run);
    close_descriptor(&run->channel);
}
