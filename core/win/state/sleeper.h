/* The small detached process that takes idle marks off. Confinement never depends on it. */
#ifndef CORDON_WIN_SLEEPER_H
#define CORDON_WIN_SLEEPER_H

#include "win/state/journal.h"

/* With its start time, a process ID is never mistaken for a later process's. */
typedef struct process_name {
    uint64_t id, started;
} process_name;

process_name cordon_name_process(HANDLE process);
/* Opens it for duplicating handles; NULL if it has ended. */
HANDLE cordon_open_named_process(process_name name);
HANDLE cordon_find_sleeper(journal *book);

/*
 * Starts one if none is awake, and it is `wanted` or marks are due to go. Returns its process, for
 * the caller to close, or NULL.
 */
HANDLE cordon_ensure_sleeper(journal *book, const char *helper, bool wanted);
/* Sweeps now. If nothing is left to wait for, the sleeper has gone by the time this returns. */
void cordon_dismiss_sleeper(journal *book);

#endif
