/* Process 1 of the sandbox: sets it up, passes signals in and news out, and ends the tree. */
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <sys/wait.h>

#include "linux/descriptor.h"
#include "linux/launch.h"

typedef struct job {
    pid_t command;
    int status;
    bool host_stopped_it; /* so the stop is no news, and would be stale once the host read it */
} job;

/* What a terminal would send to a whole job goes to the whole group. */
static void deliver(job *watched, int number)
{
    bool to_group = number == SIGINT || number == SIGQUIT || number == SIGHUP ||
                    number == SIGTSTP || number == SIGCONT || number == SIGWINCH;

    if (number == SIGTSTP || number == SIGSTOP || number == SIGCONT)
        watched->host_stopped_it = number != SIGCONT;
    if (to_group)
        kill(0, number);
    if (!to_group || getpgid(watched->command) != getpid())
        kill(watched->command, number);
}

/* True once the command has ended. */
static bool take_signal(int signals, job *watched)
{
    struct signalfd_siginfo received;
    pid_t child;

    if (read(signals, &received, sizeof(received)) < 0)
        return false;
    /* No process can forge SI_KERNEL. */
    if (received.ssi_signo != SIGCHLD && received.ssi_code == SI_KERNEL)
        cordon_channel_send(SLOT_CHANNEL, MESSAGE_KEY, (int)received.ssi_signo);
    while (received.ssi_signo == SIGCHLD &&
           (child = waitpid(-1, &watched->status, WNOHANG | WUNTRACED | __WALL)) > 0) {
        if (child == watched->command && !WIFSTOPPED(watched->status))
            return true;
        if (child == watched->command && !watched->host_stopped_it)
            cordon_channel_send(SLOT_CHANNEL, MESSAGE_STOPPED, WSTOPSIG(watched->status));
    }
    return false;
}

enum {
    EVENT_SIGNAL,
    EVENT_MESSAGE,
    EVENT_HOST_GONE,
    EVENT_TIMEOUT,
    EVENT_RENAME,
    EVENT_MOUNTS,
    EVENT_REPAIR,
    EVENT_COUNT
};

static void start_timer(struct pollfd *event, uint64_t milliseconds)
{
    struct timespec period = {(time_t)(milliseconds / 1000), (long)(milliseconds % 1000) * 1000000};
    struct itimerspec every = {period, period};

    event->fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
    cordon_must(timerfd_settime(event->fd, 0, &every, NULL), "start", "a timer");
}

static void open_events(const launch *start, struct pollfd *events)
{
    static const int heard[] = {SIGCHLD, SIGINT, SIGQUIT, SIGTTIN, SIGTTOU};
    enum { CHECK_MS = 100, GUARDS_PER_MS = 4 };
    static const char mounts[] = "/proc/self/mountinfo";
    sigset_t signals;

    for (int i = 0; i < EVENT_COUNT; i++)
        events[i] = (struct pollfd){.fd = -1, .events = i == EVENT_MOUNTS ? POLLPRI : POLLIN};
    sigemptyset(&signals);
    for (size_t i = 0; i < COUNT_OF(heard); i++)
        sigaddset(&signals, heard[i]);
    events[EVENT_SIGNAL].fd =
        cordon_must(signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "listen for", "signals");
    events[EVENT_MESSAGE].fd = SLOT_CHANNEL;
    events[EVENT_HOST_GONE].fd = SLOT_HOST;
    events[EVENT_MOUNTS].fd = cordon_must(open(mounts, O_RDONLY | O_CLOEXEC), "open", mounts);
    /* No mount changes when a guarded path is renamed from outside, so init has to look. */
    start_timer(&events[EVENT_REPAIR], CHECK_MS + start->plan->restricted.count / GUARDS_PER_MS);
    if (start->plan->timeout_ms)
        start_timer(&events[EVENT_TIMEOUT], start->plan->timeout_ms);
}

/* A placeholder made at once would get in the way of a program that deletes, then writes anew. */
static void repair(launch *start, const struct pollfd *timer, bool *was_missing)
{
    uint64_t ticks;

    if (timer->revents && read(timer->fd, &ticks, sizeof(ticks)) > 0)
        *was_missing = !cordon_view_repair(start, *was_missing);
    else
        cordon_view_repair(start, false);
}

/* Returns the command's wait status, or that of a kill if the run is to end before it does. */
static int supervise(launch *start, struct pollfd *events, pid_t command)
{
    job watched = {.command = command};
    bool was_missing = false;
    message received;

    while (TEMP_FAILURE_RETRY(poll(events, EVENT_COUNT, -1)) > 0) {
        if (events[EVENT_SIGNAL].revents && take_signal(events[EVENT_SIGNAL].fd, &watched)) {
            events[EVENT_TIMEOUT].revents = 0;
            return watched.status;
        }
        if (events[EVENT_HOST_GONE].revents || events[EVENT_TIMEOUT].revents)
            break;
        if (events[EVENT_MESSAGE].revents) {
            if (!cordon_channel_receive(SLOT_CHANNEL, &received, NULL))
                break;
            deliver(&watched, received.value);
        }
        if (events[EVENT_MOUNTS].revents || events[EVENT_REPAIR].revents)
            repair(start, &events[EVENT_REPAIR], &was_missing);
        if (events[EVENT_RENAME].revents & POLLIN)
            cordon_renames_serve(events[EVENT_RENAME].fd);
    }
    return STATUS_KILLED;
}

void cordon_init_main(launch *start)
{
    struct pollfd events[EVENT_COUNT];
    command_process command;

    cordon_streams_arrange(start);
    (void)signal(SIGCHLD, SIG_DFL);
    /* In the host's group, kill(0, ...) would reach processes outside. */
    cordon_must(setpgid(0, 0), "create", "a process group");
    cordon_command_begin(&command, start);

    cordon_await_host(); /* the ids are mapped */
    /* Init's memory is a copy of the host's. */
    cordon_must(prctl(PR_SET_DUMPABLE, 0), "shield", "the sandbox's first process");
    int original_input = cordon_view_build(start);
    open_events(start, events);
    cordon_command_release(&command, cordon_landlock_rules(start));
    events[EVENT_RENAME].fd = command.renames;

    /* If the exec has failed, the host hears of that first. */
    if (command.listener < 0 ||
        !cordon_channel_pass(SLOT_CHANNEL, MESSAGE_STARTED, command.listener))
        cordon_channel_send(SLOT_CHANNEL, MESSAGE_STARTED, 0);
    close_descriptor(&command.listener);
    /* Whoever is at the other end of a pipe must see it close when the command closes it. */
    for (int stream = original_input >= 0; stream < SLOT_CHANNEL; stream++)
        close(stream);

    int status = supervise(start, events, command.id);
    /* Exiting would end the tree too, but only after unlocking the placeholders. */
    kill(-1, SIGKILL);
    while (waitpid(-1, NULL, __WALL) > 0)
        continue;
    if (original_input >= 0)
        (void)lseek(original_input, lseek(STDIN_FILENO, 0, SEEK_CUR), SEEK_SET);
    /* Unlocks the placeholders, of which a late one may have taken the number of a stream. */
    (void)syscall(SYS_close_range, 0, SLOT_CHANNEL - 1, 0);
    (void)syscall(SYS_close_range, SLOT_COUNT, ~0U, 0);
    cordon_channel_send(SLOT_CHANNEL,
                        events[EVENT_TIMEOUT].revents ? MESSAGE_TIMED_OUT : MESSAGE_EXITED, status);
    _exit(0);
}
