/* Bringing the marks of a whole tree into line, as anchors come or go. */
#ifndef CORDON_WIN_REMARK_H
#define CORDON_WIN_REMARK_H

#include "win/state/journal.h"
#include "win/os/walk.h"

typedef struct remarking {
    const char *path; /* the top, canonical */
    uint64_t key;     /* what must be found there */
    /* These anchors count from the start, and the caller writes them once all is done. */
    mark_list added;
    mark dropped;      /* an anchor that goes */
    bool drops_hidden; /* so do those of the hidden paths that no run uses */
    const fact_listener *listener;

    /* Results */
    text_list programs;
    uint64_t count, changed, skipped;
    const char *first_skipped;
} remarking;

/*
 * Each folder is rewritten before what it holds, so an anchor that goes is the first thing to go.
 * An object that cannot be changed is skipped, unless an added anchor needs it shut.
 */
cordon_status cordon_remark(journal *book, remarking *job, cordon_error *error);

/* Writes an anchor on the object at `path`, whose tree is complete. */
cordon_status cordon_set_anchor(journal *book, const char *path, mark anchor, cordon_error *error);

#endif
