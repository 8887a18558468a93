/* The loopback proxy that refuses at once, says why, and lets allowed hosts through. */
#ifndef CORDON_PROXY_H
#define CORDON_PROXY_H

#include "policy/policy.h"

/* The user in the proxy's URL for tools that ignore NO_PROXY, and how they then send it. */
#define LOCAL_PASS_USER "local:local"
#define LOCAL_PASS_FIELD "Basic bG9jYWw6bG9jYWw="

typedef struct proxy proxy;

/*
 * Serves the listening socket on threads of its own, and owns it whatever the result. `inherited`
 * is the environment before Cordon changed it, which may name an upstream proxy.
 */
cordon_status cordon_proxy_start(const run_plan *plan, const char *const *inherited,
                                 intptr_t listening, proxy **started, cordon_error *error);
/* Ends every connection. No fact is reported after it returns. NULL is fine. */
void cordon_proxy_stop(proxy *running);

/* Reports each refused HOST:PORT once, and at most 100 of them. Any thread may call it. */
void cordon_proxy_report_refusal(proxy *running, const char *target, const char *reason,
                                 const char *remedy);

/* Forwarded ports, for a sandbox with a network of its own. */

/* Makes a non-blocking TCP socket in that network, or returns -1. Any thread may call it. */
typedef struct socket_source {
    intptr_t (*open)(void *context, int family);
    void *context;
} socket_source;

typedef struct forwards {
    proxy *first;
} forwards;

bool cordon_forwards_any(const run_plan *plan);
bool cordon_forwards_port(const run_plan *plan, unsigned port);
/* For each published port, and each allowed loopback port. Stop them whatever the result. */
cordon_status cordon_forwards_start(forwards *all, run_plan *plan, socket_source source,
                                    cordon_error *error);
/* Call it once the command has ended. It first passes on what that has sent. */
void cordon_forwards_stop(forwards *all);

/* The port that a text names, or 0. */
unsigned cordon_port_number(const char *text);
/* Checks the spelling of one HOST[:PORT] rule. */
cordon_status cordon_host_rule_check(const char *rule, cordon_error *error);

/*
 * For a program that goes round the proxy: whether the proxy would have looked `name` up or, given
 * an ADDRESS:PORT, have connected there. `name` is then the one that led to it, or "".
 */
bool cordon_rules_allow_direct(const text_list *rules, span name, span address);

/* A socket that listens on a free port of 127.0.0.1 and that no child inherits. */
cordon_status cordon_listen_on_loopback(intptr_t *listening, unsigned *port, cordon_error *error);
/* Whether a direct connection to that port of 127.0.0.1 succeeds. */
bool cordon_loopback_accepts(unsigned port);
void cordon_close_socket(intptr_t socket);

#endif
