/* From a list of arguments to the program and the one line that Windows starts it with. */
#ifndef CORDON_WIN_COMMAND_H
#define CORDON_WIN_COMMAND_H

#include "env/env.h"
#include "win/os/os.h"

typedef struct command_line {
    const char *program;
    const char *line;
} command_line;

/* Looks the program up as a shell in `folder` would. */
cordon_status cordon_prepare_command(const environment *variables, const char *folder,
                                     const char *const *arguments, command_line *command,
                                     cordon_error *error);

/* quote.c: the line that the C runtime splits back into these arguments. */
const char *cordon_program_line(arena *memory, const char *program, const char *const *arguments);
/* The line for cmd.exe. It refuses what cmd.exe cannot pass on exactly. */
cordon_status cordon_batch_line(arena *memory, const char *script, const char *const *arguments,
                                const char **line, cordon_error *error);

#endif
