/*
 * Job control, in the host. The command has a process group of its own, so the host lends it the
 * terminal as a shell would, and passes on to its own group what the terminal meant for both.
 */
#ifndef CORDON_LINUX_TERMINAL_H
#define CORDON_LINUX_TERMINAL_H

#include "linux/launch.h"

typedef struct terminal {
    int device;     /* the controlling terminal, or -1 */
    pid_t group;    /* the command's */
    bool is_wanted; /* the command is stopped until the host is in the foreground */
} terminal;

/* Opens the terminal, and says whether the command should have it from the start. */
bool cordon_terminal_open(terminal *shared, const int *streams);
/* Acts on a MESSAGE_KEY or a MESSAGE_STOPPED. */
void cordon_terminal_hear(terminal *shared, const message *news);
/* Lends the terminal if it is wanted and free. True if the command should then continue. */
bool cordon_terminal_offer(terminal *shared);
/* Takes the terminal back from a run that has ended. */
void cordon_terminal_close(terminal *shared);

#endif
