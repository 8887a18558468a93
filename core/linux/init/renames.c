/*
 * Landlock's first version refuses every rename and link between two folders, which breaks cargo,
 * npm and more. There init makes those calls for the command. It decides nothing: it has the same
 * user, powers and mounts, and the mounts alone confine a rename. Any call that it does not
 * understand goes on to the kernel, and so to Landlock.
 */
#include <limits.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "linux/descriptor.h"
#include "linux/launch.h"

typedef struct place {
    char path[PATH_MAX];
    const char *name;
} place;

static char *append_number(char *end, const char *text, unsigned number)
{
    unsigned scale = 1;

    end = stpcpy(end, text);
    while (number / scale >= 10)
        scale *= 10;
    for (; scale; scale /= 10)
        *end++ = (char)('0' + number / scale % 10);
    *end = '\0';
    return end;
}

/* A folder that was handed in from outside lies on the host's mounts, which confine nothing. */
static int open_in_view(int folder)
{
    char link[64], path[PATH_MAX] = "";
    struct stat given, found;

    append_number(link, "/proc/self/fd/", (unsigned)folder);
    if (fstat(folder, &given) != 0 || readlink(link, path, sizeof(path) - 1) < 0)
        return -1;

    int again = open_exactly(AT_FDCWD, path, O_PATH | O_DIRECTORY);
    if (fstat(again, &found) != 0 || !is_same_file(&found, &given))
        close_descriptor(&again);
    return again;
}

/* Opens the folder of a path in the caller's memory, and finds the path's last part. */
static int open_place(unsigned caller, int base, uint64_t address, place *found)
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

    char *end = append_number(link, "/proc/", caller);
    if (base == AT_FDCWD)
        stpcpy(end, "/cwd");
    else
        append_number(end, "/fd/", (unsigned)base);
    SCOPED int start = open(link, O_PATH | O_DIRECTORY | O_CLOEXEC);
    /* /proc/self/fd would mean init's own descriptors. */
    struct open_how how = {.flags = O_PATH | O_DIRECTORY | O_CLOEXEC,
                           .resolve = RESOLVE_NO_MAGICLINKS};
    SCOPED int reached = (int)syscall(SYS_openat2, start, folder, &how, sizeof(how));
    return open_in_view(reached);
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
    place from, to;
    SCOPED int source = open_place(request->pid, (int)call.args[0], call.args[1], &from);
    SCOPED int target = open_place(request->pid, (int)call.args[2], call.args[3], &to);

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

    stpcpy(append_number(path, "/proc/", request->pid), "/stat");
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
