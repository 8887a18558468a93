/* In the command's process: finds the program and becomes it. */
#include <limits.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>

#include "linux/descriptor.h"
#include "linux/launch.h"

/* The host's handlers must not run here. What it ignores stays ignored, as across any exec. */
static void reset_signals(void)
{
    struct sigaction action;
    sigset_t none;

    for (int number = 1; number < NSIG; number++) {
        if (sigaction(number, NULL, &action) != 0 || action.sa_handler == SIG_DFL)
            continue;
        /* Runtimes such as Python's ignore these two for their own sake. */
        if (action.sa_handler != SIG_IGN || number == SIGPIPE || number == SIGXFSZ)
            (void)signal(number, SIG_DFL);
    }
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Returns why the file did not start, or 0 if there is no such file. */
static int try_program(const launch *start, const char *path, bool searching)
{
    char *const *environment = (char *const *)start->environment;
    struct stat found;

    if (stat(path, &found) != 0)
        return searching || errno == ENOENT || errno == ENOTDIR ? 0 : errno;
    if (S_ISDIR(found.st_mode))
        return searching ? 0 : EISDIR;
    execve(path, (char *const *)start->arguments, environment);
    if (errno == ENOEXEC) {
        start->script_arguments[1] = path;
        execve("/bin/sh", (char *const *)start->script_arguments, environment);
    }
    return errno;
}

/* execvp would search the host's PATH, and report a folder that it cannot enter as a find. */
static int search(const launch *start)
{
    const char *name = start->arguments[0], *folder = start->search_path;
    char path[PATH_MAX];
    int first_failure = 0;

    if (strchr(name, '/'))
        return try_program(start, name, false);
    for (;; folder++) {
        size_t length = strcspn(folder, ":");

        if (length + strlen(name) + 2 <= sizeof(path)) {
            stpcpy(stpcpy(mempcpy(path, folder, length), length ? "/" : ""), name);
            int failure = try_program(start, path, true);
            first_failure = first_failure ? first_failure : failure;
        }
        folder += length;
        if (!*folder)
            return first_failure;
    }
}

void cordon_program_exec(const launch *start)
{
    reset_signals();

    int failure = search(start);
    cordon_channel_send(SLOT_CHANNEL, failure ? MESSAGE_CANNOT_RUN : MESSAGE_NOT_FOUND, failure);
}
