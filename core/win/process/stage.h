/* What the command's processes live in: a job, a desktop of their own, and some console. */
#ifndef CORDON_WIN_STAGE_H
#define CORDON_WIN_STAGE_H

#include "win/process/command.h"
#include "win/process/desktop.h"

typedef struct stage {
    HANDLE job, process;
    desktop desktop;
    HPCON console;   /* only when the caller has none to share */
    HANDLE keyboard; /* that console's input */
} stage;

/* Close the stage whatever the result. */
cordon_status cordon_stage_open(stage *scene, cordon_error *error);
/* Ends every process on it. Any thread may call it. */
void cordon_stage_end(const stage *scene);
/* The same, and returns when they have gone. */
void cordon_stage_clear(stage *scene);
void cordon_stage_close(stage *scene);

typedef struct launch {
    command_line command;
    const environment *variables;
    const char *folder;
    const intptr_t *streams;
    HANDLE token;
    mark run;
} launch;

/* launch.c */
cordon_status cordon_launch(stage *scene, const launch *order, cordon_error *error);

#endif
