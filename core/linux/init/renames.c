/*
 * Landlock's first version refuses every rename and link between two folders, which breaks cargo,
 * npm and more. There init makes those calls for the command. It decides nothing: it has the same
 * user, capabilities and mounts, and the mounts alone confine a rename. Any call that it does not
 * understand goes on to the kernel, and so to Landlock.
 */
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "linux/init/init.h"

typedef struct path_argument {
    char path[PATH_MAX];
    const char *name;
} path_argument;

/* A folder that was handed in from outside lies on the host's mounts, which confine nothing. */
static int reopen_inside(int folder)
{
    char path[PATH_MAX];
    struct stat given, found;

    if (fstat(folder, &given) != 0 || !cordon_descriptor_path(folder, path))
        return -1;

    int again = open_exactly(AT_FDCWD, path, O_PATH | O_DIRECTORY);
    if (fstat(again, &found) != 0 || !is_same_file(&found, &given))
        close_descriptor(&again);
    return again;
}

/* Opens the folder of a path in the caller's memory, and finds the path's last part. */
static int open_argument(unsigned caller, int base, uint64_t address, path_argument *found)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address is another process's. */
    struct iovec there = {(void *)(uintptr_t)address, PATH_MAX}, here = {found->path, PATH_MAX};
    ssize_t size = process_vm_readv((pid_t)caller, &here, 1, &there, 1, 0);
    char link[64], folder[PATH_MAX] = ".";

    if (size <= 0 || !memchr(found->path, '\0', (size_t)size))
        return -1;
    size_t length = strlen(found->path);
    while (length && found->path[length - 1] == '/')
        length--;
    while (length && found->path[length - 1] != '/')
        length--;
    found->name = found->path + length;
    if (*found->name == '/')
        return -1;
    memcpy(folder, found->path, length);

    char *end = cordon_append_number(link, "/proc/", caller);
    if (base == AT_FDCWD)
        stpcpy(end, "/cwd");
    else
        cordon_append_number(end, "/fd/", (unsigned)base);
    SCOPED int start = open(link, O_PATH | O_DIRECTORY | O_CLOEXEC);
    /* /proc/self/fd would mean init's own descriptors. */
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_NO_MAGICLINKS};
    SCOPED int reached = (int)syscall(SYS_openat2, start, folder, &how, sizeof(how));
    return reopen_inside(reached);
}

/* Spells a call as renameat2 or linkat. */
static struct seccomp_data modern_form(struct seccomp_data call)
{
#ifdef SYS_rename
    if (call.nr == SYS_rename || call.nr == SYS_link)
        return (struct seccomp_data){
            .nr = call.nr == SYS_link ? SYS_linkat : SYS_renameat2,
            .args = {(uint64_t)AT_FDCWD, call.args[0], (uint64_t)AT_FDCWD, call.args[1]}};
#endif
    if (call.nr != SYS_linkat && call.nr != SYS_renameat2) {
        call.nr = SYS_renameat2;
        call.args[4] = 0;
    }
    return call;
}

static struct seccomp_notif_resp perform(int listener, const struct seccomp_notif *request)
{
    struct seccomp_data call = modern_form(request->data);
    path_argument from, to;
    SCOPED int source = open_argument(request->pid, (int)call.args[0], call.args[1], &from);
    SCOPED int target = open_argument(request->pid, (int)call.args[2], call.args[3], &to);

    if (source < 0 || target < 0 || (call.nr == SYS_linkat && (int)call.args[4]) ||
        ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &request->id) != 0)
        return (struct seccomp_notif_resp){.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};

    long result = syscall(call.nr, source, from.name, target, to.name, call.args[4]);
    return (struct seccomp_notif_resp){.error = result < 0 ? -errno : 0};
}

/* An older kernel accepts an answer for a caller that a signal has woken, and then drops it. */
static void await_sleep(int listener, const struct seccomp_notif *request)
{
    char path[64], text[128] = "";

    stpcpy(cordon_append_number(path, "/proc/", request->pid), "/stat");
    while (ioctl(listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &request->id) == 0) {
        SCOPED int file = open(path, O_RDONLY | O_CLOEXEC);
        ssize_t size = read(file, text, sizeof(text) - 2);
        const char *name_end = size > 0 ? memrchr(text, ')', (size_t)size) : NULL;

        if (!name_end || name_end[2] != 'R')
            return;
        sched_yield();
    }
}

void cordon_renames_serve(int listener)
{
    /* A signal makes the caller miss its answer and ask again for what is already done. */
    static struct seccomp_notif unanswered;
    struct seccomp_notif request = {0};
    struct seccomp_notif_resp answer = {0};

    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &request) != 0)
        return;
    bool is_repeat = request.pid == unanswered.pid &&
                     memcmp(&request.data, &unanswered.data, sizeof(request.data)) == 0;
    if (!is_repeat)
        answer = perform(listener, &request);
    if (request.pid == unanswered.pid)
        unanswered.pid = 0;
    answer.id = request.id;
    await_sleep(listener, &request);
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer) != 0 && !answer.flags && !answer.error)
        unanswered = request;
}
