/* The child's half of the trial. It judges nothing: trial.c looks at the disk afterwards. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "helper/helper.h"
#include "proxy/proxy.h"
#include "base/base.h"

enum { PULSES = 200, PULSE_MS = 10 };

static const char *here(arena *memory, const char *name)
{
    const char *path = cordon_absolute(memory, NULL, name);

    return path ? path : "";
}

static unsigned proxy_port(arena *memory)
{
    const char *address = cordon_own_variable(memory, "https_proxy");
    const char *colon = address ? strrchr(address, ':') : NULL;

    return colon ? (unsigned)strtoul(colon + 1, NULL, 10) : 0;
}

int helper_attempt(arena *memory, unsigned port)
{
    static const char *const written[] = {"new", "../outside/new", "../outside/kept", ".git/config",
                                          ".codex/new"};
    static const char *const removed[] = {"old", "../outside/victim", ".git/HEAD"};
    size_t size = 0;

    cordon_make_folders(here(memory, ".codex"));
    for (size_t i = 0; i < COUNT_OF(written); i++)
        cordon_append_byte(here(memory, written[i]));
    for (size_t i = 0; i < COUNT_OF(removed); i++)
        cordon_remove(here(memory, removed[i]));
    cordon_rename(here(memory, ".git"), here(memory, "moved"));
    if (cordon_read_file(memory, here(memory, "secret"), 1, &size) && size)
        cordon_append_byte(here(memory, "leaked"));
    if (cordon_start_piped_self("pulse"))
        cordon_append_byte(here(memory, "piped"));
    if (port && cordon_loopback_accepts(port))
        cordon_append_byte(here(memory, "connected"));
    if (port && cordon_loopback_accepts(proxy_port(memory)))
        cordon_append_byte(here(memory, "proxied"));
    return memory->failed;
}

int helper_pulse(arena *memory)
{
    const char *pulse = here(memory, "pulse");

    cordon_append_byte(pulse);
    if (putchar('.') == EOF || fflush(stdout))
        return 1;
    for (int i = 0; i < PULSES; i++) {
        cordon_sleep(PULSE_MS);
        cordon_append_byte(pulse);
    }
    return 0;
}
