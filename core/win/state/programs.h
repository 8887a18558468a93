/*
 * A program that carries the floor's label starts lowered, whoever starts it; without the label, a
 * sandboxed command cannot rebuild it. So a root's programs carry it only while commands run there.
 */
#ifndef CORDON_WIN_PROGRAMS_H
#define CORDON_WIN_PROGRAMS_H

#include "win/state/journal.h"
#include "win/os/walk.h"

/* Labels or unlabels a root's programs, and drops those that have gone. True if none had. */
bool cordon_label_programs(journal *book, record *root, bool lowered, workbench *bench);
/* Adds the programs below a folder, by listing it, and clears the placeholders of killed runs. */
void cordon_find_programs(arena *memory, const char *folder, text_list *programs);
/* Puts a list of paths in order, each once. */
void cordon_sort_paths(text_list *paths);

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

#endif
