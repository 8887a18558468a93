/*
 * As much of HTTP/1 as a proxy needs. One connection carries one request: a second could name
 * another host, so the request's end is found exactly and both sides are told to close after it.
 */
#ifndef CORDON_HTTP_H
#define CORDON_HTTP_H

#include "proxy/host.h"

enum { LONGEST_HEAD = 64 * 1024 };

/* The user in the proxy's URL for tools that ignore NO_PROXY, and how they then send it. */
#define LOCAL_PASS_USER "local:local"
#define LOCAL_PASS_FIELD "Basic bG9jYWw6bG9jYWw="

/* The size of the head that starts `bytes`, or 0 if it is not whole. `seen` bytes held no end. */
size_t cordon_head_size(span bytes, size_t seen);

typedef enum body_part {
    BODY_OVER,
    BODY_BROKEN,
    BODY_COUNTED,
    CHUNK_START,
    CHUNK_SIZE,
    CHUNK_EXTENSION,
    CHUNK_DATA,
    CHUNK_END,
    TRAILER_START,
    TRAILER_FIELD
} body_part;

typedef struct request_body {
    body_part part;
    uint64_t remaining;
    bool after_return;
} request_body;

/* How many of the next bytes from the client still belong to the body. */
size_t cordon_body_take(request_body *body, span bytes);

/* Its spans point into the head that it was read from. */
typedef struct http_request {
    endpoint target;
    bool is_tunnel;
    bool wants_tls; /* an https:// URL, where CONNECT was due */
    bool has_local_pass;
    span method, path, version, fields;
    request_body body;
} http_request;

/* Returns what is wrong with a whole head, or NULL. */
const char *cordon_request_parse(span head, http_request *request);

/* The head to send on. `proxy_fields` are whole lines for an upstream proxy; NULL for a server. */
const char *cordon_request_rewrite(arena *memory, const http_request *request,
                                   const char *proxy_fields);

/* The status in a response's head, or 0. */
unsigned cordon_response_status(span head);

/* Follows a response up to the place for CLOSING_FIELD: after its final status line. */
typedef struct response_start {
    size_t column;
    bool is_interim, is_past;
} response_start;

#define CLOSING_FIELD "Connection: close\r\n"

/* The offset of that place if it lies in these next bytes, else 0. */
size_t cordon_response_follow(response_start *start, span bytes);

#endif
