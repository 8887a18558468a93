/*
 * One launch. The host prepares all of it and then clones init, the first process of the new
 * namespaces, which confines itself and starts the command. Another thread of the host may have
 * held any lock at that moment, so whatever init runs is async-signal-safe: no malloc, no stdio.
 */
#ifndef CORDON_LINUX_LAUNCH_H
#define CORDON_LINUX_LAUNCH_H

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "policy/policy.h"

/* Where init keeps its descriptors, after the three streams. */
enum { SLOT_CHANNEL = 3, SLOT_HOST, SLOT_TERMINAL, SLOT_COUNT };

/* The Landlock versions that bring what Cordon uses. */
enum { LANDLOCK_RENAMES = 2, LANDLOCK_SCOPES = 6, LANDLOCK_SOCKETS = 9 };

/* A folder that is copied before the view turns read-only, and mounted again afterwards. */
typedef struct carried_tree {
    const char *path;
    bool writable;
    bool is_state;      /* mounted on top of the guard on the state folder */
    int mount, covered; /* the copy, and the folder underneath it */
} carried_tree;

typedef struct launch {
    const run_plan *plan;
    const char *const *arguments;
    const char **script_arguments; /* "sh", a free place, then all arguments but the first */
    const char *const *environment;
    const char *search_path;
    const char *temp;
    LIST(carried_tree) trees;
    bool *needs_mount;     /* for each guard */
    int slots[SLOT_COUNT]; /* the host's descriptor for each slot, or -1 */
    unsigned proxy_port;
    int landlock;
    bool is_root;
    bool takes_terminal;
} launch;

/* channel.c */

typedef enum message_kind {
    /* To init */
    MESSAGE_PROCEED,
    MESSAGE_SIGNAL, /* value: the signal */
    /* To the host */
    MESSAGE_STARTED,    /* comes with the proxy's socket, if the network is off */
    MESSAGE_FAILED,     /* value: errno; step; object */
    MESSAGE_REFUSED,    /* value: the errno of a step that namespaces should have allowed */
    MESSAGE_CANNOT_RUN, /* value: errno */
    MESSAGE_NOT_FOUND,
    MESSAGE_KEY,     /* value: a signal that the terminal sent to the command's group */
    MESSAGE_STOPPED, /* value: the signal */
    MESSAGE_EXITED,  /* value: the wait status */
    MESSAGE_TIMED_OUT
} message_kind;

enum { STATUS_KILLED = SIGKILL }; /* as a wait status */

typedef struct message {
    message_kind kind;
    int value;
    char step[64], object[1024];
} message;

bool cordon_channel_send(int channel, message_kind kind, int value);
bool cordon_channel_pass(int channel, message_kind kind, int descriptor);
/* False once the other side has gone. `descriptor` may be NULL. */
bool cordon_channel_receive(int channel, message *received, int *descriptor);
/* In init: waits for MESSAGE_PROCEED, and exits if the host gives up instead. */
void cordon_await_host(void);
/* In init: returns a result that is not negative, or else tells the host of errno and exits. */
int cordon_must(long result, const char *step, const char *object);
/* The same, for the first use of a privilege that a security policy may withhold. */
void cordon_must_be_allowed(long result);

/* command.c */

typedef struct command_process {
    pid_t id;
    int listener; /* the proxy's socket, or -1 */
    int renames;  /* for cordon_renames_serve, or -1 */

    const launch *start;
    struct rlimit files;
    int rules;
    _Atomic int stage, may_go;
} command_process;

/* In init: starts the process, which isolates itself and then waits. */
void cordon_command_begin(command_process *command, const launch *start);
/* In init: lets it go on under those Landlock rules, and waits for its exec or its failure. */
void cordon_command_release(command_process *command, int rules);

/* In the command's process. */

void cordon_filter_install(const launch *start);
/* Returns the descriptor for cordon_renames_serve, or -1. */
int cordon_filter_renames(const launch *start);
/* Returns only if it has failed, and has told the host. */
void cordon_program_exec(const launch *start);

/* In init. Each exits if it fails. */

_Noreturn void cordon_init_main(launch *start);
void cordon_streams_arrange(const launch *start);
/* Returns what cordon_streams_reopen did. */
int cordon_view_build(launch *start);
int cordon_landlock_rules(const launch *start);
typedef enum power { POWER_TO_MOUNT, POWER_OF_INIT, POWER_OF_COMMAND } power;
void cordon_identity_assume(const launch *start, power wanted);
void cordon_renames_serve(int listener);
/* Guards again what was replaced from outside. False if a path is missing and has to wait. */
bool cordon_view_repair(launch *start, bool may_create);

/* Parts of the view. */

/* Reopens the streams that lead to files. Returns the former standard input, or -1. */
int cordon_streams_reopen(void);
void cordon_devices_mount(const launch *start);

#define HIDDEN_FOLDER "/dev/.hidden"
#define DANGLING_LINK "/dev/.placeholder"

/* In the host. */

/* 0 without Landlock. */
int cordon_landlock_version(void);
bool cordon_identity_map(arena *memory, pid_t init);
void cordon_view_plan(launch *start, run_plan *plan);
/* The outermost root that holds `path`, or NULL. */
const char *cordon_outermost_root(const run_plan *plan, const char *path);
/* Says why namespaces were refused with that errno, and what would allow them. */
cordon_status cordon_fail_namespaces(cordon_error *error, int code);

#endif
