/* The command's environment. Failures show in the arena. */
#ifndef CORDON_ENV_H
#define CORDON_ENV_H

#include "policy/policy.h"

typedef struct environment {
    arena *memory;
    text_list entries; /* NAME=VALUE, ended by NULL */
} environment;

/*
 * `inherited` with all that the plan changes: CORDON, the temp folder, the caches and, with the
 * network off, what leads to the proxy on 127.0.0.1:`proxy_port`.
 */
environment cordon_environment_make(run_plan *plan, const char *const *inherited, const char *temp,
                                    unsigned proxy_port);

/* NULL if unset. */
const char *cordon_environment_get(const environment *variables, const char *name);
/* Replaces every entry of that name, as the system compares names; a NULL value removes them. */
void cordon_environment_set(environment *variables, const char *name, const char *value);
/* Puts `folder` first in a list such as PATH. */
void cordon_environment_prepend(environment *variables, const char *name, const char *folder);

/* offline.c: points every tool at the proxy, puts the ssh stubs first, closes git's other ways. */
void cordon_environment_go_offline(environment *variables, const run_plan *plan,
                                   unsigned proxy_port);
/* What tools need to use the network from inside the sandbox. */
void cordon_environment_go_online(environment *variables, const run_plan *plan);

/* Every setting looks at every entry, and most differ at once by more than their case. */
static inline bool cordon_start_alike(const char *entry, const char *name)
{
    return ((*entry ^ *name) & ~('a' ^ 'A')) == 0;
}

#endif
