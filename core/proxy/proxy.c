/* The proxy's life: one thread accepts, and each client gets a thread that one bell can stop. */
#include "proxy/proxy.h"

#include <stdlib.h>

#include "base/base.h"
#include "proxy/serve.h"

enum {
    MOST_CLIENTS = 400, /* two descriptors each, within the usual limit of 1024 */
    HEAD_MS = 30 * 1000,
    IDLE_MS = 15 * 60 * 1000,
    RETRY_MS = 10
};

typedef struct proxy_client {
    struct proxy_client *next;
    proxy_service *service;
    intptr_t socket;
    thread worker;
    bool is_done; /* under the service's lock */
} proxy_client;

struct proxy {
    proxy_service service;
    intptr_t listener; /* NO_SOCKET until there is an acceptor */
    thread acceptor;
    proxy_client *clients; /* the acceptor's alone */
};

static void serve_client(void *argument)
{
    proxy_client *client = argument;

    cordon_serve(client->service, client->socket);
    cordon_lock(&client->service->lock);
    client->is_done = true;
    cordon_unlock(&client->service->lock);
}

/* Frees the clients that are done, or waits for all of them. Returns how many are left. */
static size_t reap(proxy *running, bool all)
{
    size_t left = 0;

    for (proxy_client **link = &running->clients; *link;) {
        proxy_client *client = *link;

        cordon_lock(&running->service.lock);
        bool is_done = client->is_done;
        cordon_unlock(&running->service.lock);
        if (is_done || all) {
            cordon_thread_join(&client->worker);
            *link = client->next;
            free(client);
        } else {
            link = &client->next;
            left++;
        }
    }
    return left;
}

static bool admit(proxy *running)
{
    proxy_client *client = malloc(sizeof(*client));

    if (!client)
        return false;
    *client = (proxy_client){.next = running->clients,
                             .service = &running->service,
                             .socket = cordon_accept(running->listener)};
    if (client->socket == NO_SOCKET ||
        !cordon_thread_start(&client->worker, serve_client, client)) {
        cordon_close_socket(client->socket);
        free(client);
        return false;
    }
    running->clients = client;
    return true;
}

static void accept_clients(void *argument)
{
    proxy *running = argument;
    intptr_t bell = running->service.bell;

    for (;;) {
        bool admitted = cordon_await_one(bell, (watch){running->listener, true, false}, FOREVER) &&
                        reap(running, false) < MOST_CLIENTS && admit(running);

        /* Without room or descriptors, clients wait in the listener's queue. */
        if (!admitted && cordon_has_rung(bell, RETRY_MS))
            break;
    }
    (void)reap(running, true);
}

cordon_status cordon_proxy_new(const run_plan *plan, const char *const *inherited, proxy **made,
                               cordon_error *error)
{
    proxy *idle = *made = malloc(sizeof(*idle));

    if (!idle)
        return cordon_fail(error, CORDON_FAILED, "out of memory");
    *idle = (proxy){
        .service = {.plan = plan, .bell = NO_SOCKET, .head_ms = HEAD_MS, .idle_ms = IDLE_MS},
        .listener = NO_SOCKET};
    if (plan->allowed_hosts.count > 0)
        cordon_upstreams_read(&idle->service.memory, inherited, &idle->service.upstream);
    return cordon_check_memory(&idle->service.memory, error);
}

cordon_status cordon_proxy_serve(proxy *idle, intptr_t listener, cordon_error *error)
{
    if (idle->service.bell == NO_SOCKET)
        idle->service.bell = cordon_bell_new();
    idle->listener = listener;
    if (idle->service.bell != NO_SOCKET && cordon_never_block(listener) &&
        cordon_thread_start(&idle->acceptor, accept_clients, idle))
        return CORDON_OK;
    idle->listener = NO_SOCKET;
    return cordon_fail_os(error, "start", "the proxy");
}

cordon_status cordon_proxy_start(const run_plan *plan, const char *const *inherited,
                                 intptr_t listener, proxy **started, cordon_error *error)
{
    cordon_status status = cordon_proxy_new(plan, inherited, started, error);

    if (*started && status == CORDON_OK)
        status = cordon_proxy_serve(*started, listener, error);
    if (status != CORDON_OK) {
        cordon_close_socket(listener);
        cordon_proxy_stop(*started);
        *started = NULL;
    }
    return status;
}

void cordon_proxy_dismiss(proxy *running)
{
    if (running && running->listener != NO_SOCKET)
        cordon_bell_ring(running->service.bell);
}

void cordon_proxy_stop(proxy *running)
{
    if (!running)
        return;
    cordon_proxy_dismiss(running);
    if (running->listener != NO_SOCKET)
        cordon_thread_join(&running->acceptor);
    cordon_close_socket(running->listener);
    cordon_close_socket(running->service.bell);
    cordon_arena_free(&running->service.memory);
    free(running);
}
