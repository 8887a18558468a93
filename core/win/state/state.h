/* The life of marks: made for a run, recorded, kept while idle, and taken off. See docs/marks.md.
 */
#ifndef CORDON_WIN_STATE_H
#define CORDON_WIN_STATE_H

#include "policy/policy.h"
#include "win/acl/acl.h"

/* File times lag the clock by a tick or two. */
enum { CLOCK_SLACK = 100 * TICKS_PER_MS };

/* The journal: one record for each marked tree, changed only under that tree's lock. */

typedef struct state_folder {
    arena *memory;
    const char *path;
} state_folder;

const char *cordon_state_path(const state_folder *state, const char *name);

/* These bits are on users' disks. */
enum {
    RECORD_COMPLETE = 1, /* a walk has ended, and the list of programs is from it */
    RECORD_KEPT = 2,     /* by `cordon setup` */
    RECORD_LOWERED = 4,  /* its programs may be lowered */
    RECORD_RESCAN = 8,   /* its list of programs may have gaps */
    RECORD_TAINTED = 16  /* a compatible run may have rewritten its DACLs */
};

typedef struct record {
    mark anchor;      /* ANCHOR_ROOT, ANCHOR_HIDE or ANCHOR_HIDE_NEW */
    const char *path; /* NULL if there is no record, or it is damaged past use */
    text_list programs;
    uint64_t since, used; /* times */
    uint64_t checked;     /* when a launch last looked for what has changed */
    uint32_t keep_seconds;
    uint32_t runs; /* begun and not ended: above 0 with no user, a launcher was killed */
    uint32_t flags;
} record;

/* The anchors of all records. */
mark_list cordon_journal_list(state_folder *state);
cordon_status cordon_record_load(state_folder *state, mark anchor, record *entry,
                                 cordon_error *error);
/* All of it, atomically, and safe from a power cut if `durably`. */
cordon_status cordon_record_save(state_folder *state, const record *entry, bool durably,
                                 cordon_error *error);
/* Only its numbers, with one small write. */
cordon_status cordon_record_update(state_folder *state, const record *entry, cordon_error *error);
cordon_status cordon_record_remove(state_folder *state, mark anchor, cordon_error *error);
cordon_fact_state cordon_record_state(mark anchor);

/*
 * A pin holds a restricted path in place for a run: neither it nor its parents can be renamed or
 * deleted. A missing one gets a placeholder, which overlapping runs share and the last removes.
 */

enum {
    PIN_ACCESS = FILE_READ_DATA | FILE_READ_ATTRIBUTES | READ_CONTROL,
    PIN_SHARING = FILE_SHARE_READ | FILE_SHARE_WRITE
};

typedef struct pin {
    const char *path;
    HANDLE handle;
    object_info info;
    bool is_placeholder;
} pin;

/* Goes down to it from the open folder `top`, past no link. `scratch` is room to work in. */
cordon_status cordon_pin(const restricted_path *restricted, const pin *top, pin *held,
                         descriptor *scratch, cordon_error *error);
void cordon_unpin(pin *held, const pin *top, descriptor *scratch);

typedef struct change_watch {
    HANDLE root;
    OVERLAPPED call;
    void *buffer;
    bool pending;
} change_watch;

/* `root` is open for listing and without SYNCHRONIZE, and stays the caller's. */
void cordon_watch_start(change_watch *watcher, HANDLE root);
/* Ends the watch. All that has come into the tree lies within the paths that it gives. */
text_list cordon_watch_end(change_watch *watcher, arena *memory, const char *root);

/* What a run holds */

typedef struct tree_use {
    mark anchor;
    HANDLE handle; /* from cordon_start_using */
    bool is_brief; /* its marks go as soon as no run uses them */
} tree_use;

/* A root, a hidden path outside the roots, or the folder of hidden paths that are missing there. */
typedef struct held_tree {
    pin top;
    DWORD volume;
    mark anchor;
    LIST(tree_use) uses; /* its own, then those of the hidden paths in it */
    LIST(pin) pins;
    LIST(HANDLE) hidden_names; /* that it waits for, in use */
    bool is_counted;           /* in its record's runs */
    change_watch watcher;
} held_tree;

typedef struct acquisition {
    /* The caller sets these. */
    run_plan *plan;
    mark run; /* the SID of this run alone; MARK_NONE for `cordon setup` */

    mark_list sids;   /* all that the token needs */
    const char *temp; /* the run's temp folder */

    state_folder state;
    LIST(held_tree *) trees; /* the plan's roots first, in its order */
    uint64_t protect_set;    /* 0 if each protected path has a SID of its own */
    HANDLE protect_set_use, temp_pin, temp_use;
    struct missing_watch *missing;
} acquisition;

/* Marks and pins all that the plan names, and makes the temp folder and cache. Always release. */
cordon_status cordon_acquire(acquisition *held, cordon_error *error);
/* While the command starts up: sees to it that the marks go even if this process is killed. */
void cordon_arrange_expiry(acquisition *held);
/* Once no command of this run is left. It goes on after an error, and reports the last. */
cordon_status cordon_release(acquisition *held, cordon_error *error);

/* The steps of those two */

/* Pins it and adds it to the trees, and opens `editor` on it. */
cordon_status cordon_hold_tree(acquisition *held, const char *path, mark_kind kind,
                               tree_editor *editor, held_tree **tree, cordon_error *error);
/* Joins the users of a tree, or of a hidden path in it, and records it before any mark is made. */
cordon_status cordon_use_tree(acquisition *held, held_tree *tree, const pin *top, mark anchor,
                              record *entry, cordon_error *error);
/* Hides the tree's top or a path in it. */
cordon_status cordon_hide(acquisition *held, held_tree *tree, tree_editor *editor, const pin *top,
                          cordon_error *error);
cordon_status cordon_hide_missing(acquisition *held, cordon_error *error);
void cordon_stop_hiding_missing(acquisition *held);
cordon_status cordon_make_private_folders(acquisition *held, cordon_error *error);
/* Labels a root's programs as `wanted`. True if it had to list them afresh. */
bool cordon_label_programs(state_folder *state, tree_editor *editor, record *root,
                           program_labels wanted);
/* The same for all the programs within `path`, which it adds to the record. */
void cordon_find_programs(state_folder *state, tree_editor *editor, record *root, const char *path,
                          program_labels wanted);

/* How marks go: when asked, when idle, and after a launcher was killed. */

/* Opens `editor` on where the recorded tree is now, and sets `*path` to that, or NULL if gone. */
cordon_status cordon_open_recorded(const record *entry, tree_editor *editor, const char **path,
                                   cordon_error *error);
/* With no run using the tree: takes its marks off at `edit->path`, if any, and drops its record. */
cordon_status cordon_unmark(state_folder *state, tree_editor *editor, const record *entry,
                            tree_edit *edit, cordon_error *error);
/*
 * Stores a record, `relisted` if its programs have changed. If no run uses the tree, which is at
 * `path`, its programs are restored, and its marks go if their time is up.
 */
cordon_status cordon_settle(state_folder *state, tree_editor *editor, record *entry,
                            const char *path, bool relisted, cordon_error *error);
/* Whether it has been idle for longer than it was to be kept. */
bool cordon_is_due(const record *entry);
/* In words. */
const char *cordon_lifetime(arena *memory, const record *entry);
/* Settles every idle tree. Returns the time when more will be due, or 0 if never. */
uint64_t cordon_sweep(state_folder *state, int64_t deadline);
/* The temp folders of killed runs. */
text_list cordon_abandoned_temp(state_folder *state);
/* For `cordon doctor`. */
void cordon_diagnose_marks(run_plan *plan);

/* The daemon: a small detached process that sweeps. Confinement never depends on it. */

/* A file in the state folder says that marks are due to go, even if the daemon was killed. */
void cordon_expect_expiry(state_folder *state);
/* Whether there is work for a daemon, and none is running. */
bool cordon_daemon_is_running(state_folder *state);
bool cordon_daemon_is_needed(state_folder *state);
/* Unless one is running. */
void cordon_start_daemon(state_folder *state, const char *helper);
/* Sweeps now. If nothing is left to wait for, the daemon has gone by the time this returns. */
void cordon_sweep_now(state_folder *state, int64_t deadline);

#endif
