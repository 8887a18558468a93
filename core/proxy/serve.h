/* Serving one client: read its request, judge it, then refuse it or relay it. */
#ifndef CORDON_SERVE_H
#define CORDON_SERVE_H

#include "base/base.h"
#include "proxy/upstream.h"

enum { MOST_REFUSALS_TOLD = 100 };

/* What all of a proxy's connections share. */
typedef struct proxy_service {
    const run_plan *plan;
    upstreams upstream;
    intptr_t bell; /* rung to stop */
    int head_ms, idle_ms;

    thread_lock lock; /* over what follows, and over telling */
    arena memory;
    text_list refused;
} proxy_service;

/* Closes `client` when it is done. */
void cordon_serve(proxy_service *service, intptr_t client);

#endif
