/*
 * A mount needs a path that exists, so an empty placeholder stands where a guarded path is missing.
 * Removing one would unmount it in every run. So each run holds a shared lock on it, and only the
 * holder of an exclusive lock removes it. A placeholder is known by its mode, not by any record,
 * which lets runs with different state folders share it.
 */
#ifndef CORDON_LINUX_PLACEHOLDER_H
#define CORDON_LINUX_PLACEHOLDER_H

#include <sys/stat.h>

#include "policy/policy.h"

bool cordon_is_placeholder(const struct stat *found);

/*
 * In init: makes sure that `path` exists until init exits. False if it is missing and the command
 * could not create it either. git rejects a submodule whose .git is an empty folder, but overlooks
 * a named pipe.
 */
bool cordon_placeholder_hold(const char *path, bool as_pipe);

typedef enum release_result {
    RELEASE_NOTHING,
    RELEASE_DONE,
    RELEASE_IN_USE,
    RELEASE_FAILED
} release_result;

/* Removes the placeholder at `path`, if that is one, with those inside it. */
release_result cordon_placeholder_release(arena *memory, const char *path);

/* journal.c: a record of each run's placeholders, by which those of a killed run are found. */

typedef struct journal {
    text_list paths; /* where a placeholder may stand, parents first */
    const char *file;
    int lock;
    bool saw_leftovers;
} journal;

/* Call it before any placeholder is made. */
cordon_status cordon_journal_open(journal *record, run_plan *plan, cordon_error *error);
/* Clears what killed runs left. */
void cordon_journal_sweep(journal *record, run_plan *plan);
/* Releases the run's placeholders. Call it once init has let go of them. Twice is fine. */
void cordon_journal_close(journal *record, run_plan *plan);

#endif
