/*
 * The command's process, from its birth to its exec. It makes the network, which takes the kernel
 * as long as all the mounts, while init makes those. Until the exec it shares init's descriptors
 * and memory, errno included, so only one of the two at a time makes calls that may fail and go on.
 */
#include <linux/futex.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/in.h>
#include <sched.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "linux/descriptor.h"
#include "linux/launch.h"

/* The kernel sets the first at the exec, or at the death that comes instead. */
enum { STAGE_OVER, STAGE_BORN, STAGE_ISOLATED };

static void await_change(_Atomic int *word, int value)
{
    while (*word == value)
        (void)syscall(SYS_futex, word, FUTEX_WAIT, value, NULL);
}

static void announce(_Atomic int *word, int value)
{
    *word = value;
    (void)syscall(SYS_futex, word, FUTEX_WAKE, 1);
}

/* Returns a socket in the new network. */
static int make_network(void)
{
    cordon_must_be_allowed(unshare(CLONE_NEWNET));
    return cordon_must(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "open",
                       "the proxy's socket");
}

static int live(void *shared)
{
    command_process *self = shared;
    const launch *start = self->start;

    /* musl's clone refuses the flag that asks for this. */
    (void)syscall(SYS_set_tid_address, &self->stage);
    if (!start->plan->network)
        self->listener = make_network();
    announce(&self->stage, STAGE_ISOLATED);
    cordon_must_be_allowed(unshare(CLONE_NEWIPC));
    cordon_filter_install(start);

    await_change(&self->may_go, false);
    self->renames = cordon_filter_renames(start);
    cordon_must(setrlimit(RLIMIT_NOFILE, &self->files), "restore", "the limit on open files");
    cordon_identity_assume(start, POWER_OF_COMMAND);
    cordon_must(chdir(start->plan->workspace), "enter", start->plan->workspace);
    cordon_must(syscall(SYS_landlock_restrict_self, self->rules, 0), "enforce",
                "the Landlock rules");
    if (start->takes_terminal)
        (void)tcsetpgrp(SLOT_TERMINAL, getpgrp());
    cordon_program_exec(start);
    return 1;
}

void cordon_command_begin(command_process *command, const launch *start)
{
    enum { STACK_SIZE = 64 * 1024, SHARING = CLONE_VM | CLONE_FILES };
    static _Alignas(16) char stack[STACK_SIZE];

    *command =
        (command_process){.start = start, .listener = -1, .renames = -1, .stage = STAGE_BORN};
    /* Init holds a descriptor for each root and placeholder. */
    getrlimit(RLIMIT_NOFILE, &command->files);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){command->files.rlim_max, command->files.rlim_max});
    command->id = cordon_must(clone(live, stack + STACK_SIZE, SHARING | SIGCHLD, command), "start",
                              start->arguments[0]);
}

/* The host runs the proxy on this socket. */
static void open_network(int listener, unsigned proxy_port)
{
    enum { LONGEST_QUEUE = 4096 }; /* musl's SOMAXCONN is 128 */
    struct ifreq loopback = {.ifr_name = "lo", .ifr_flags = IFF_UP};
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)proxy_port),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};

    cordon_must_be_allowed(ioctl(listener, SIOCSIFFLAGS, &loopback));
    cordon_must(bind(listener, (struct sockaddr *)&address, sizeof(address)), "bind",
                "the proxy's socket");
    cordon_must(listen(listener, LONGEST_QUEUE), "listen on", "the proxy's socket");

    /* In the host's network, init would show that network's connections in /proc/1/net. */
    SCOPED int network = cordon_must(ioctl(listener, SIOCGSKNS), "open", "the sandbox's network");
    cordon_must(setns(network, CLONE_NEWNET), "join", "the sandbox's network");
}

/* A process that is killed before its first step leaves the stage as it is. */
static void await_isolation(command_process *command)
{
    const struct timespec patience = {.tv_sec = 1};
    siginfo_t death;

    while (command->stage == STAGE_BORN) {
        if (syscall(SYS_futex, &command->stage, FUTEX_WAIT, STAGE_BORN, &patience) != 0 &&
            waitid(P_PID, (id_t)command->id, &death, WEXITED | WNOHANG | WNOWAIT) == 0 &&
            death.si_pid)
            command->stage = STAGE_OVER;
    }
}

void cordon_command_release(command_process *command, int rules)
{
    await_isolation(command);
    if (command->listener >= 0)
        open_network(command->listener, command->start->proxy_port);
    cordon_identity_assume(command->start, POWER_OF_INIT);
    command->rules = rules;
    announce(&command->may_go, true);
    await_change(&command->stage, STAGE_ISOLATED);
}
