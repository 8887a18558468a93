/* The jobs of the helper program that the library carries. Each returns an exit status. */
#ifndef CORDON_HELPER_H
#define CORDON_HELPER_H

#include "base/base.h"

/* Tries what the trial asks about, from its workspace. `port` is a listener outside, or 0. */
int helper_attempt(arena *memory, unsigned port);
/* Shows for a few seconds that it is alive. */
int helper_pulse(arena *memory);
/* Windows: stays to take idle marks off. */
int helper_sleep(arena *memory, const char *state);

#endif
