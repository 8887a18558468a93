/*
 * What Cordon has marked, one file a tree in the state folder, and the locks that runs share.
 * Confinement rests on the anchors in the descriptors; the journal says where to find them.
 */
#ifndef CORDON_WIN_JOURNAL_H
#define CORDON_WIN_JOURNAL_H

#include "policy/policy.h"
#include "win/acl/sid.h"

typedef struct journal {
    arena *memory;
    const char *state;
    HANDLE locks; /* closing it, or dying, lets go of every lock */
} journal;

cordon_status cordon_journal_open(journal *book, arena *memory, const char *state,
                                  cordon_error *error);
const char *cordon_state_path(const journal *book, const char *name);

/* Keys of the locks that belong to no tree. Take a tree's lock before the walks'. */
enum { WALKS_KEY = 1, SLEEPER_KEY, SELF_CHECK_KEY, DESKTOPS_KEY /* and those after it */ };

/* One at a time may look at or change what `key` names. */
cordon_status cordon_take_turn(journal *book, uint64_t key, cordon_error *error);
bool cordon_try_turn(journal *book, uint64_t key);
void cordon_end_turn(journal *book, uint64_t key);
/* Any number may be using it. */
cordon_status cordon_start_using(journal *book, uint64_t key, cordon_error *error);
void cordon_stop_using(journal *book, uint64_t key);
bool cordon_in_use(journal *book, uint64_t key);

/* These bits are on users' disks. */
enum {
    RECORD_COMPLETE = 1, /* the walk ended, and the list of programs is from it */
    RECORD_KEPT = 2,     /* by `cordon setup` */
    RECORD_LOWERED = 4,  /* its programs may carry the floor's label */
    RECORD_RESCAN = 8,   /* its list of programs may have gaps */
    RECORD_TAINTED = 16, /* a compatible run may have rewritten its DACLs */
    RECORD_WIDE = 32     /* its top holds too much to search for files moved in */
};

typedef struct record {
    mark anchor;      /* ANCHOR_ROOT or ANCHOR_HIDE */
    const char *path; /* NULL if there is no record, or it is damaged past use */
    text_list programs;
    uint64_t since, used, audited; /* times */
    uint64_t protects;             /* a digest of what every run since the last audit protected */
    uint32_t keep_seconds;
    uint32_t runs; /* begun and not ended: above 0 with no user, a launcher was killed */
    uint32_t flags;
} record;

/* The anchors of all records. */
mark_list cordon_journal_list(journal *book);
cordon_status cordon_record_load(journal *book, mark anchor, record *entry, cordon_error *error);
/* All of it, atomically, and safe from a power cut if `durably`. */
cordon_status cordon_record_save(journal *book, const record *entry, bool durably,
                                 cordon_error *error);
/* Only its numbers, with one small write. */
cordon_status cordon_record_update(journal *book, const record *entry, cordon_error *error);
cordon_status cordon_record_remove(journal *book, mark anchor, cordon_error *error);
cordon_fact_state cordon_record_state(mark anchor);

#endif
