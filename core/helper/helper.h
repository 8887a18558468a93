/* The jobs of the helper program that is built into the library. Each returns an exit status. */
#ifndef CORDON_HELPER_H
#define CORDON_HELPER_H

#include "base/base.h"

/* Tries what the self-test checks, from its workspace. `port` is open outside, or 0. */
int helper_self_test(arena *memory, unsigned port);
/* Shows for a few seconds that it is alive. */
int helper_heartbeat(arena *memory);
/* Windows: stays to take idle marks off. */
int helper_daemon(arena *memory, const char *state);

#endif
