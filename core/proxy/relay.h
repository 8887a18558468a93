/* Moving bytes between a client and a server, in fixed buffers. */
#ifndef CORDON_RELAY_H
#define CORDON_RELAY_H

#include "proxy/http.h"

enum { FLOW_SIZE = 256 * 1024, FLOW_BUFFER_SIZE = FLOW_SIZE + sizeof(CLOSING_FIELD) };

/* One direction of a connection. */
typedef struct flow {
    intptr_t from, to;
    span unsent;              /* in `buffer` */
    request_body *body;       /* if set, nothing past its end is sent */
    response_start *response; /* if set, it gains CLOSING_FIELD */
    bool has_ended;
    uint64_t received;
    bool is_piped; /* what is unsent lies in `pipe` instead */
    int pipe[2];
    char *buffer; /* FLOW_BUFFER_SIZE bytes */
    char *wide;   /* on Windows, a larger one for a long stream */
} flow;

/*
 * Receives one HTTP head and leaves what followed it unsent. The result is empty if the sender
 * stops or time is up, and is all that arrived if that is too long or cannot be HTTP.
 */
span cordon_flow_read_head(flow *incoming, intptr_t bell, int milliseconds);
bool cordon_send_text(intptr_t socket, const char *text, intptr_t bell, int milliseconds);

/* Runs until both flows end, one breaks, nothing moves for `idle_ms`, or the bell rings. */
void cordon_relay(flow *outward, flow *inward, intptr_t bell, int idle_ms);

/* Ends a connection after a last answer, which closing on unread input could destroy. */
void cordon_flow_drain(flow *incoming, intptr_t bell);

#endif
