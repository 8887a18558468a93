#include "proxy/native.h"

#include "proxy/lookup.h"

#include <stdlib.h>
#include <string.h>

#include "base/base.h"

#ifdef __GLIBC__
#include <nss.h>
#include <sys/auxv.h>

/*
 * A static program would load the name modules of whichever glibc is installed, which need not
 * match its own. It keeps to the two that are built in.
 */
static void keep_to_built_in_modules(void)
{
    if (getauxval(AT_BASE) == 0)
        (void)__nss_configure_lookup("hosts", "files dns");
}
#endif

/* getaddrinfo() cannot be interrupted, so it runs on a thread that shares nothing else. */
typedef struct lookup {
    thread worker;
    endpoint target;
    intptr_t done; /* a bell */
    thread_lock lock;
    address_list found;
    bool is_finished, is_abandoned;
} lookup;

static address_list resolve(const char *name)
{
    struct addrinfo wanted = {.ai_socktype = SOCK_STREAM}, *answers;
    address_list found = {.count = 0};

#ifdef __GLIBC__
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    (void)pthread_once(&once, keep_to_built_in_modules);
#endif
    if (getaddrinfo(name, NULL, &wanted, &answers) != 0)
        return found;
    for (const struct addrinfo *next = answers; next && found.count < COUNT_OF(found.items);
         next = next->ai_next) {
        const socket_address *address = (const void *)next->ai_addr;

        if (next->ai_family == AF_INET)
            found.items[found.count++] = cordon_ipv4(&address->v4.sin_addr);
        else if (next->ai_family == AF_INET6)
            memcpy(&found.items[found.count++], &address->v6.sin6_addr, sizeof(ip_address));
    }
    freeaddrinfo(answers);
    return found;
}

static void work(void *argument)
{
    lookup *job = argument;
    address_list found = resolve(job->target.host);

    cordon_lock(&job->lock);
    bool is_abandoned = job->is_abandoned;
    job->found = found;
    job->is_finished = true;
    if (!is_abandoned)
        cordon_bell_ring(job->done);
    cordon_unlock(&job->lock);
    if (is_abandoned)
        free(job);
}

/* Whether the worker has finished. If not, the job is now the worker's to free. */
static bool finish_or_abandon(lookup *job)
{
    thread worker = job->worker;

    cordon_lock(&job->lock);
    bool is_finished = job->is_finished;
    job->is_abandoned = !is_finished;
    cordon_unlock(&job->lock);
    if (is_finished)
        cordon_thread_join(&worker);
    else
        cordon_thread_abandon(&worker);
    return is_finished;
}

address_list cordon_look_up(intptr_t bell, const endpoint *target)
{
    if (target->is_address)
        return (address_list){{target->address}, 1};

    address_list found = {.count = 0};
    lookup *job = calloc(1, sizeof(*job));
    intptr_t done = cordon_bell_new();
    bool is_ours = true;

    if (job && done != NO_SOCKET) {
        job->target = *target;
        job->done = done;
        if (cordon_thread_start(&job->worker, work, job)) {
            (void)cordon_await_one(bell, (watch){done, true, false}, FOREVER);
            is_ours = finish_or_abandon(job);
        }
        if (is_ours)
            found = job->found;
    }
    if (is_ours)
        free(job);
    cordon_close_socket(done);
    return found;
}
