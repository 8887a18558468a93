/*
 * A desktop that a run has to itself: on the user's, a command could send input to the user's
 * windows. Making one takes user32, whose loading is the slowest and largest step of a launch, so a
 * run leaves its desktop open in the sleeper for a later run to borrow.
 */
#ifndef CORDON_WIN_DESKTOP_H
#define CORDON_WIN_DESKTOP_H

#include "win/state/state.h"

enum { DESKTOP_NAME_SIZE = 320 };

typedef struct desktop {
    wchar_t name[DESKTOP_NAME_SIZE]; /* STATION\DESKTOP */
    mark opener;                     /* the SID that may use it */
    HANDLE handle;
    const char *note; /* the file of the slot that this run holds, if it got one */
    bool borrowed;
    HANDLE maker; /* a thread */
    DWORD code;   /* why there is no handle */
} desktop;

/* Borrows one, or starts making one with the fresh `key`. */
void cordon_desktop_begin(desktop *place, state_folder *state, uint64_t key);
/* Until this has succeeded, the desktop has no name. */
cordon_status cordon_desktop_await(desktop *place, cordon_error *error);
/* Leaves a new desktop with the sleeper. `started` is one that this run has started, or NULL. */
void cordon_desktop_share(const desktop *place, state_folder *state, HANDLE started);
/* Whether it is on the window station of the user's screen, and not a service's. */
bool cordon_desktop_is_interactive(const desktop *place);
void cordon_desktop_close(desktop *place);

#endif
