#ifndef CORDON_WIN_STATE_H
#define CORDON_WIN_STATE_H

#include "policy/policy.h"
#include "win/acl/acl.h"

/*
 * What Cordon has marked, one file a tree in the state folder, and the locks that runs share.
 * Confinement rests on the anchors in the descriptors; the journal says where to find them.
 */

typedef struct state_folder {
    arena *memory;
    const char *path;
    HANDLE locks; /* closing it, or dying, lets go of every lock */
} state_folder;

cordon_status cordon_state_open(state_folder *book, arena *memory, const char *state,
                                cordon_error *error);
const char *cordon_state_path(const state_folder *book, const char *name);

/* Keys of the locks that belong to no tree. Take a tree's lock before the walks'. */
enum { WALKS_KEY = 1, DAEMON_KEY, SELF_CHECK_KEY, DESKTOPS_KEY /* and those after it */ };

/* One at a time may look at or change what `key` names. */
cordon_status cordon_state_lock(state_folder *book, uint64_t key, cordon_error *error);
bool cordon_state_try_lock(state_folder *book, uint64_t key);
void cordon_state_unlock(state_folder *book, uint64_t key);
/* Any number may be using it. */
cordon_status cordon_start_using(state_folder *book, uint64_t key, cordon_error *error);
void cordon_stop_using(state_folder *book, uint64_t key);
bool cordon_in_use(state_folder *book, uint64_t key);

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
mark_list cordon_journal_list(state_folder *book);
cordon_status cordon_record_load(state_folder *book, mark anchor, record *entry,
                                 cordon_error *error);
/* All of it, atomically, and safe from a power cut if `durably`. */
cordon_status cordon_record_save(state_folder *book, const record *entry, bool durably,
                                 cordon_error *error);
/* Only its numbers, with one small write. */
cordon_status cordon_record_update(state_folder *book, const record *entry, cordon_error *error);
cordon_status cordon_record_remove(state_folder *book, mark anchor, cordon_error *error);
cordon_fact_state cordon_record_state(mark anchor);

/* Bringing the marks of a whole tree into line, as anchors come or go. */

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
cordon_status cordon_remark(state_folder *book, remarking *job, cordon_error *error);

/* Writes an anchor on the object at `path`, whose tree is complete. */
cordon_status cordon_set_anchor(state_folder *book, const char *path, mark anchor,
                                cordon_error *error);

/*
 * Holding a guarded path in place for a run. A missing one gets an empty folder that no command can
 * change; overlapping runs share it, and the last to let go removes it.
 */

/* While a handle is open like this, neither the object nor its parents can be renamed or deleted.
 */
enum {
    PIN_ACCESS = FILE_READ_DATA | FILE_READ_ATTRIBUTES | READ_CONTROL,
    PIN_SHARING = FILE_SHARE_READ | FILE_SHARE_WRITE
};

typedef struct pin {
    HANDLE handle;
    object_facts facts;
    bool is_placeholder;
} pin;

/* Goes down from the guard's open root, past no link. Unless it is a placeholder, fills `found`. */
cordon_status cordon_pin(arena *memory, HANDLE root, const restricted_path *guard, pin *held,
                         descriptor *found, cordon_error *error);
/* `scratch` is room to work in. */
void cordon_unpin(arena *memory, const restricted_path *guard, pin *held, descriptor *scratch);

/*
 * For a walk that meets a folder with this descriptor: removes it if a killed run left it. True if
 * the walk should pass it by, because it has gone or a run is using it.
 */
bool cordon_clear_placeholder(object_name name, const descriptor *found);

/*
 * A program that carries the floor's label starts lowered, whoever starts it; without the label, a
 * sandboxed command cannot rebuild it. So a root's programs carry it only while commands run there.
 */

/* Labels or unlabels a root's programs, and drops those that have gone. True if none had. */
bool cordon_label_programs(state_folder *book, record *root, bool lowered, workbench *bench);
/* Adds the programs below a folder, by listing it, and clears the placeholders of killed runs. */
void cordon_find_programs(arena *memory, const char *folder, text_list *programs);

/* Sees what is made in a root during a run, at no cost for what was there before. */
typedef struct watch {
    HANDLE root;
    OVERLAPPED call;
    void *buffer;
    bool pending;
} watch;

/* `root` is open for listing and without SYNCHRONIZE, and stays the caller's. */
void cordon_watch_start(watch *eyes, HANDLE root);
/* Ends the watch, and gives the programs that may be new. */
text_list cordon_watch_end(watch *eyes, arena *memory, const char *root);

/* A run's hold on its roots and hidden paths: marked, journalled, pinned, and let go again. */

/* A root or a hidden path. */
typedef struct claim {
    const char *path;
    HANDLE top;
    identity who;
    mark anchor;
    bool in_use;  /* this run is among its users */
    bool counted; /* and its record says so */
    watch eyes;
} claim;

typedef struct acquisition {
    run_plan *plan;
    state_folder *state;
    bool keeps;   /* `cordon setup`: mark afresh, and for good */
    claim *trees; /* the plan's roots, in its order, then the hidden paths */
    size_t count;
    pin *pins;      /* one for each of the plan's guards */
    mark_list sids; /* the SIDs that the token needs for all this */
    workbench *bench;
} acquisition;

/* Release them whatever the result. */
cordon_status cordon_acquire(acquisition *all, cordon_error *error);
/* Once no command of this run is left. It goes on after an error, and reports the last. */
cordon_status cordon_release(acquisition *all, cordon_error *error);

/* The temp folder and the cache: made with their marks, so they need no walk and no record. */

/* Makes the folder that `run` opens, and holds it in place. */
cordon_status cordon_make_temp(acquisition *all, mark run, const char **path, HANDLE *held,
                               cordon_error *error);
/* Makes the plan's cache unless it is there, and adds its SID to those that the token carries. */
cordon_status cordon_make_cache(acquisition *all, cordon_error *error);

/* How marks come to rest and go: when asked, when idle, and after a launcher was killed. */

/*
 * With the tree's lock held: stores its record (`relisted` if its programs have changed). If no run
 * uses the tree, its programs rest, and its marks go if their time is up.
 */
cordon_status cordon_settle(state_folder *book, record *entry, bool relisted, workbench *bench,
                            cordon_error *error);

/* With the tree's lock held and no run using it: takes its marks off and drops its record. */
cordon_status cordon_unmark(state_folder *book, const record *entry, bool with_hidden,
                            const fact_listener *listener, cordon_error *error);

/* Whether it has been idle for longer than it was to be kept. */
bool cordon_is_due(const record *entry);
/* Settles every idle tree. Returns the time when more will be due, or 0 if never. */
uint64_t cordon_sweep(state_folder *book);
/* Removes the temp folders of killed runs. */
void cordon_sweep_temp(state_folder *book);

/* A file in the state folder says that marks are due to go, even if the sleeper was killed. */
void cordon_expect_expiry(state_folder *book, bool expected);
bool cordon_expiry_expected(state_folder *book);

/* In words. */
const char *cordon_lifetime(arena *memory, bool kept, uint32_t keep_seconds);

/* The small detached process that takes idle marks off. Confinement never depends on it. */

/* With its start time, a process ID is never mistaken for a later process's. */
typedef struct process_name {
    uint64_t id, started;
} process_name;

process_name cordon_name_process(HANDLE process);
/* Opens it for duplicating handles; NULL if it has ended. */
HANDLE cordon_open_named_process(process_name name);
HANDLE cordon_find_daemon(state_folder *book);

/*
 * Starts one if none is awake, and it is `wanted` or marks are due to go. Returns its process, for
 * the caller to close, or NULL.
 */
HANDLE cordon_ensure_daemon(state_folder *book, const char *helper, bool wanted);
/* Sweeps now. If nothing is left to wait for, the sleeper has gone by the time this returns. */
void cordon_stop_daemon(state_folder *book);

#endif
