/* Signals sent to the launcher go to the command, and the two stop and continue together. */
#include "launcher.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <time.h>
#include <unistd.h>

static const int relayed[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGUSR1, SIGUSR2,
                              SIGALRM, SIGTERM, SIGCONT, SIGTSTP, SIGWINCH};

static _Atomic(cordon_process *) target;
/* One bit for each signal that came while there was no command to take it. */
static atomic_uint waiting;
static atomic_int received;
static atomic_bool may_die; /* the command has not started, and no report is due */

/* Stops as the signal itself would have, so that a shell sees a stopped job. */
static void stop_launcher(void)
{
    struct sigaction standard = {.sa_handler = SIG_DFL}, ours;

    sigaction(SIGTSTP, &standard, &ours);
    (void)raise(SIGTSTP);
    sigaction(SIGTSTP, &ours, NULL);
}

/* The command may have started already, so the signal waits a moment for it and then comes again.
 */
static void repeat_later(int number)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = number};
    timer_t timer;

    if (timer_create(CLOCK_MONOTONIC, &event, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_sec = GRACE_SECONDS}, NULL);
}

static void relay(int number, siginfo_t *details, void *context)
{
    cordon_process *process = target;
    /* The library repeats to its own group what the terminal has already sent to the command. */
    int is_echo = details->si_code == SI_USER && details->si_pid == getpid();
    int code = errno;

    (void)context;
    if (details->si_code == SI_TIMER) {
        if (may_die)
            _exit(128 + number);
        return;
    }
    if (number != SIGCONT && number != SIGTSTP && number != SIGWINCH) {
        received = number;
        if (may_die)
            repeat_later(number);
    }
    if (process && !is_echo)
        cordon_kill(process, number);
    else if (!process && number != SIGTSTP)
        waiting |= 1U << number;
    if (number == SIGTSTP) {
        stop_launcher();
        /* No SIGCONT comes if the kernel dropped the stop, as it does where no shell listens. */
        if (process && !is_echo)
            cordon_kill(process, SIGCONT);
    }
    errno = code;
}

void signals_catch(bool has_report)
{
    struct sigaction ours = {.sa_sigaction = relay,
                             .sa_flags = SA_SIGINFO | SA_RESTART | SA_NODEFER};
    struct sigaction before;

    may_die = !has_report;
    /* What the caller ignores, as nohup does, stays ignored for the command too. */
    for (size_t i = 0; i < COUNT_OF(relayed); i++)
        if (sigaction(relayed[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(relayed[i], &ours, NULL);
}

void signals_relay(cordon_process *process)
{
    may_die = false;
    target = process;

    unsigned early = atomic_exchange(&waiting, 0);
    for (size_t i = 0; process && i < COUNT_OF(relayed); i++)
        if (early & 1U << relayed[i])
            cordon_kill(process, relayed[i]);
}

int signals_received(void)
{
    return received;
}
