/* The standard streams, the config and the report. */
#include "launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

stream os_standard_stream(int number)
{
    return (stream){number, fcntl(number, F_GETFD) >= 0, isatty(number), NULL};
}

bool os_write(const stream *target, const char *text)
{
    struct pollfd room = {.fd = (int)target->handle, .events = POLLOUT};

    for (size_t left = strlen(text); left > 0;) {
        ssize_t written = write(room.fd, text, left);

        /* Whoever shares the stream can make it non-blocking, as Node does. */
        if (written < 0 && errno == EAGAIN)
            (void)poll(&room, 1, -1);
        else if (written < 0 && errno != EINTR)
            return false;
        text += written > 0 ? written : 0;
        left -= written > 0 ? (size_t)written : 0;
    }
    return true;
}

FILE *os_open_config(arena *memory, const char *path)
{
    (void)memory;
    return fopen(path, "rbe");
}

/* With `--report /dev/stderr 2>>log`, the log is not ours to empty. */
static bool is_standard_stream(const struct stat *file)
{
    struct stat other;

    for (int number = STDOUT_FILENO; number <= STDERR_FILENO; number++) {
        if (fstat(number, &other) == 0 && other.st_dev == file->st_dev &&
            other.st_ino == file->st_ino)
            return true;
    }
    return false;
}

stream os_create_report(arena *memory, const char *path, const resolved_path *place, bool *is_file)
{
    /* Without O_NONBLOCK, a pipe that a command left under this name would hold us for ever. */
    struct open_how how = {
        .flags = O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOCTTY | O_NONBLOCK, .mode = 0666};
    const text_list *links = &place->links;
    struct stat found;

    /* A command of another run may make a link at any moment, so the kernel has to refuse it. But
     * /dev/stdout and its like end at a link in /proc, which only the kernel can follow. */
    if (!links->count || !cordon_path_within(links->items[links->count - 1], "/proc")) {
        path = place->path;
        how.resolve = RESOLVE_NO_SYMLINKS;
    }
    (void)memory;
    int opened = (int)syscall(SYS_openat2, AT_FDCWD, path, &how, sizeof(how));
    if (opened < 0)
        return (stream){0};

    /* If the caller closed a standard stream, the file must not take its place. */
    int file = fcntl(opened, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(opened);
    if (file < 0 || fstat(file, &found) != 0)
        return (stream){0};
    *is_file = S_ISREG(found.st_mode);
    return (stream){file, !*is_file || is_standard_stream(&found) || ftruncate(file, 0) == 0, false,
                    NULL};
}
