/* Visiting all that lies below a folder, by handle, on several threads, parents first. */
#ifndef CORDON_WIN_WALK_H
#define CORDON_WIN_WALK_H

#include "win/acl/marks.h"
#include "win/os/object.h"
#include "policy/policy.h"

/* Room for one thread to work on one object. */
typedef struct workbench {
    descriptor found, own, wanted;
} workbench;

typedef struct walk_step {
    object_name name;
    const FILE_ID_BOTH_DIR_INFO *entry;
    uint64_t parent_id;
    workbench *bench;
    const scope *anchors; /* the parent's; the visitor may put the entry's own in their place */
    HANDLE folder;        /* from cordon_open_listing, if the visitor wants to go into the entry */
} walk_step;

typedef struct walk walk;

struct walk {
    /* Called on any thread. False stops the walk. */
    bool (*visit)(walk *self, walk_step *step);
    const fact_listener *listener; /* of progress; may be NULL */
    const char *path;
    /* Results */
    volatile LONG64 count;
    DWORD code; /* why a folder could not be listed, or 0 */
};

/* Takes over `folder`, a handle from cordon_open_listing. True if nothing stopped the walk. */
bool cordon_walk(walk *self, HANDLE folder, const scope *anchors);

/* Whether Windows would start a file of this name, and so heed its label. */
bool cordon_is_program(const wchar_t *name, size_t length);

#endif
