/* Looking for files that have been moved into a marked tree, without walking all of it. */
#ifndef CORDON_WIN_AUDIT_H
#define CORDON_WIN_AUDIT_H

#include "win/acl/sid.h"

/* Whether all that has changed below `folder` since then is still marked for `anchor`. */
bool cordon_audit(HANDLE folder, mark anchor, uint64_t since);

typedef struct stray {
    const char *path;
    uint64_t id;
} stray;

typedef LIST(stray) strays;

/*
 * Finds what has come into a root, or into a folder at its top, since then and lacks its grant.
 * False if the top holds too much to be listed at every launch.
 */
bool cordon_find_strays(arena *memory, HANDLE root, uint64_t key, uint64_t since, strays *found);

#endif
