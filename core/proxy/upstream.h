/* The user's own proxy, as the environment named it before Cordon changed that. */
#ifndef CORDON_UPSTREAM_H
#define CORDON_UPSTREAM_H

#include "proxy/host.h"

typedef struct upstream {
    const char *variable; /* the one that names it; NULL if none does */
    const char *fault;    /* why it cannot be used, else NULL */
    endpoint at;
    const char *fields; /* its credentials as a header line, or "" */
} upstream;

typedef struct upstreams {
    upstream for_requests, for_tunnels;
    const char *exempt; /* NO_PROXY */
} upstreams;

void cordon_upstreams_read(arena *memory, const char *const *inherited, upstreams *found);
/* NULL if the target is reached directly. */
const upstream *cordon_upstream_for(const upstreams *known, const endpoint *target, bool is_tunnel);

#endif
