/* The loopback proxy that refuses at once, says why, and lets allowed hosts through. */
#ifndef CORDON_PROXY_H
#define CORDON_PROXY_H

#include "policy/policy.h"

typedef struct proxy proxy;

/* Checks the spelling of one HOST[:PORT] rule. */
cordon_status cordon_host_rule_check(const char *rule, cordon_error *error);

/* A socket that listens on a free port of 127.0.0.1 and that no child inherits. */
cordon_status cordon_listen_on_loopback(intptr_t *listener, unsigned *port, cordon_error *error);
/* Whether a direct connection to that port of 127.0.0.1 succeeds. */
bool cordon_loopback_answers(unsigned port);
void cordon_close_socket(intptr_t socket);

/*
 * Makes a proxy that has no thread yet. `inherited` is the environment before Cordon changed it,
 * which may name an upstream proxy; it is not used after the call. The plan outlives the proxy,
 * whose thread only reads it. Stop it whatever the result.
 */
cordon_status cordon_proxy_new(const run_plan *plan, const char *const *inherited, proxy **made,
                               cordon_error *error);
/* Serves `listener` on a thread of its own, and owns it if that succeeds. */
cordon_status cordon_proxy_serve(proxy *idle, intptr_t listener, cordon_error *error);
/* Both of those. It owns `listener` whatever the result. */
cordon_status cordon_proxy_start(const run_plan *plan, const char *const *inherited,
                                 intptr_t listener, proxy **started, cordon_error *error);
/* Starts stopping it, so that the caller can do something else meanwhile. NULL is fine. */
void cordon_proxy_dismiss(proxy *running);
/* Closes every connection. No fact is told after it returns. NULL is fine. */
void cordon_proxy_stop(proxy *running);

#endif
