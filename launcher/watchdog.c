#include "launcher.h"

#include <stdlib.h>
#include <string.h>

enum { TICK_MS = 100, BRIEF_MS = 1000 };

static thread_lock deadline_lock;
static int64_t deadline;

/* Whoever gives up keeps this lock, so that the other thread cannot finish the run as well. */
static thread_lock finish_lock;
static void (*give_up_function)(void *);
static bool is_stopped;

void watchdog_set_deadline(int64_t moment)
{
    cordon_lock(&deadline_lock);
    deadline = moment;
    cordon_unlock(&deadline_lock);
}

bool watchdog_is_overdue(void)
{
    cordon_lock(&deadline_lock);
    bool has_passed = deadline && cordon_clock() >= deadline;
    cordon_unlock(&deadline_lock);
    return has_passed || signals_received();
}

static void watch(void *context)
{
    int overdue_ms = 0;

    for (bool is_needed = true; is_needed; overdue_ms += watchdog_is_overdue() ? TICK_MS : 0) {
        cordon_sleep(TICK_MS);
        cordon_lock(&finish_lock);
        is_needed = !is_stopped;
        if (is_needed && overdue_ms >= GRACE_SECONDS * 1000)
            give_up_function(context);
        cordon_unlock(&finish_lock);
    }
}

bool watchdog_start(void (*give_up)(void *), void *context)
{
    static thread watchdog;

    if (give_up_function)
        return true;
    give_up_function = give_up;
    return cordon_thread_start(&watchdog, watch, context);
}

void watchdog_stop(void)
{
    cordon_lock(&finish_lock);
    is_stopped = true;
    cordon_unlock(&finish_lock);
}

/*
 * Neither system can put a time limit on a write to a stream that others share, so a thread makes
 * the write. It takes no signals, so a reader that has gone raises no SIGPIPE either.
 */
struct write_job {
    thread writer;
    stream target;
    unsigned long code; /* why the write failed, or 0 */
    char text[];
};

static void write_job(void *argument)
{
    struct write_job *job = argument;

    job->code = os_write(&job->target, job->text) ? 0 : cordon_os_code();
}

unsigned long write_with_limit(stream *target, const char *text, patience limit)
{
    size_t size = strlen(text) + 1;
    struct write_job *job = target->stalled;

    if (!target->is_open || (job && !cordon_thread_join_within(&job->writer, 0)))
        return WRITE_STALLED;
    free(job);
    job = target->stalled = malloc(sizeof(*job) + size);
    if (job) {
        job->target = *target;
        memcpy(job->text, text, size);
    }
    /* With no thread to be had, the message that says so matters more than the limit. */
    if (!job || !cordon_thread_start(&job->writer, write_job, job)) {
        free(job);
        target->stalled = NULL;
        return os_write(target, text) ? 0 : cordon_os_code();
    }
    while (!cordon_thread_join_within(&job->writer, BRIEF_MS)) {
        if (limit == WAIT_BRIEFLY || watchdog_is_overdue())
            return WRITE_STALLED;
    }

    unsigned long code = job->code;
    free(job);
    target->stalled = NULL;
    return code;
}
