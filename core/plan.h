/* A policy resolved against the disk: all that a back end needs to know, in canonical paths. */
#ifndef CORDON_PLAN_H
#define CORDON_PLAN_H

#include "policy.h"
#include "system.h"

typedef struct plan_root {
    const char *path;
    const char *origin;
} plan_root;

/* Weakest first. */
typedef enum guard_kind {
    GUARD_ASKED,  /* --protect: read-only in the runs that ask for it */
    GUARD_ALWAYS, /* read-only in every run */
    GUARD_HIDDEN  /* unreadable and unchangeable */
} guard_kind;

/*
 * A path that wins over the roots. No part of it is a link, except that a guard may be on a link
 * itself; what the link leads to then has a guard of its own. The folders between it and its root
 * must not be renamed. If it is missing, as its parents may be too, it must not be created.
 */
typedef struct plan_guard {
    const char *path;
    const char *rule;
    const char *origin;
    guard_kind kind;
    file_kind found;
    const plan_root *root; /* the innermost root that holds it, or NULL */
} plan_guard;

typedef LIST(plan_guard) guard_list;

typedef struct run_plan {
    arena memory;
    audience hears;

    const char *workspace;   /* where the command starts */
    LIST(plan_root) roots;   /* the workspace first; they may nest; none in a read-only run */
    LIST(size_t) root_order; /* their indexes, sorted by path */
    /* Parents first. Each has a root or is hidden, and none lies within one as strong. */
    guard_list guards;
    guard_list idle_guards; /* the rest, which only explanations need */

    const char *state; /* Cordon's own folder, which may not exist yet */
    const char *tools; /* in `state`; see tools.h */
    const char *cache; /* in `state`, writable, kept between runs; NULL in a read-only run */

    bool network;
    text_list allowed_hosts;
    bool compatible;
    uint64_t timeout_ms; /* 0: none */
    uint32_t keep_seconds;
    bool promises_wait;
    bool is_trial;
} run_plan;

/* Reads the disk and changes nothing. Free the plan whatever the result. */
cordon_status cordon_plan_make(run_plan *plan, const cordon_policy *policy, cordon_error *error);
void cordon_plan_free(run_plan *plan);

/* The innermost root that holds `path`, or NULL. */
const plan_root *cordon_plan_root_of(const run_plan *plan, const char *path);

/* A root that is or lies within `folder`, or NULL. */
const plan_root *cordon_plan_root_within(const run_plan *plan, const char *folder);

/* The user's canonical home folder, or NULL. */
const char *cordon_true_home(arena *memory);
/* Why a canonical folder can never be a root, or NULL if it can. */
const char *cordon_root_objection(arena *memory, const char *path, const char *home);

/* The canonical state folder of a policy, or with NULL the default one. */
cordon_status cordon_plan_state(arena *memory, const cordon_policy *policy, const char **state,
                                cordon_error *error);

#endif
