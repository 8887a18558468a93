/* A run's hold on its roots and hidden paths: marked, journalled, pinned, and let go again. */
#ifndef CORDON_WIN_CLAIM_H
#define CORDON_WIN_CLAIM_H

#include "win/state/placeholder.h"
#include "win/state/programs.h"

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

typedef struct claims {
    run_plan *plan;
    journal *book;
    bool keeps;   /* `cordon setup`: mark afresh, and for good */
    claim *trees; /* the plan's roots, in its order, then the hidden paths */
    size_t count;
    pin *pins;         /* one for each of the plan's guards */
    mark_list carried; /* the SIDs that the token needs for all this */
    workbench *bench;
} claims;

/* Release them whatever the result. */
cordon_status cordon_claim(claims *all, cordon_error *error);
/* Once no command of this run is left. It goes on after an error, and reports the last. */
cordon_status cordon_release(claims *all, cordon_error *error);

#endif
