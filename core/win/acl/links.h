/*
 * Hard links share one descriptor, so a grant on one name would open the others. A file gets one
 * only when a walk has met all of its names, under the same anchors.
 */
#ifndef CORDON_WIN_LINKS_H
#define CORDON_WIN_LINKS_H

#include "win/os/walk.h"

typedef struct link_census {
    arena memory;
    struct linked_file **buckets;
    size_t size, count;
} link_census;

/* Counts this name, and says whether it was the file's last. Not for two threads at once. */
bool cordon_count_link(link_census *census, const object_facts *file, const walk_step *name);

#endif
