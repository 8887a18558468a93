/* How marks come to rest and go: when asked, when idle, and after a launcher was killed. */
#ifndef CORDON_WIN_EXPIRY_H
#define CORDON_WIN_EXPIRY_H

#include "win/state/journal.h"
#include "win/os/walk.h"

/*
 * With the tree's lock held: stores its record (`relisted` if its programs have changed). If no run
 * uses the tree, its programs rest, and its marks go if their time is up.
 */
cordon_status cordon_settle(journal *book, record *entry, bool relisted, workbench *bench,
                            cordon_error *error);

/* With the tree's lock held and no run using it: takes its marks off and drops its record. */
cordon_status cordon_unmark(journal *book, const record *entry, bool with_hidden,
                            const fact_listener *listener, cordon_error *error);

/* Whether it has been idle for longer than it was to be kept. */
bool cordon_is_due(const record *entry);
/* Settles every idle tree. Returns the time when more will be due, or 0 if never. */
uint64_t cordon_sweep(journal *book);
/* Removes the temp folders of killed runs. */
void cordon_sweep_temp(journal *book);

/* A file in the state folder says that marks are due to go, even if the sleeper was killed. */
void cordon_expect_expiry(journal *book, bool expected);
bool cordon_expiry_expected(journal *book);

/* In words. */
const char *cordon_lifetime(arena *memory, bool kept, uint32_t keep_seconds);

#endif
