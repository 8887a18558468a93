/* In init: the descriptors that the command inherits, and closing all others. */
#include <limits.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "linux/descriptor.h"
#include "linux/launch.h"

enum { MEMORY_DEVICES = 1 }; /* the major number of /dev/null and its kin */

void cordon_streams_arrange(const launch *start)
{
    int copies[SLOT_COUNT];

    /* Any of them may sit in another's slot. Until the channel is in place, failure is silent. */
    for (int slot = 0; slot < SLOT_COUNT; slot++) {
        int source = start->slots[slot] < 0 ? open("/dev/null", O_RDWR) : start->slots[slot];

        copies[slot] = fcntl(source, F_DUPFD, SLOT_COUNT);
    }
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (dup3(copies[slot], slot, slot < SLOT_CHANNEL ? 0 : O_CLOEXEC) < 0)
            _exit(1);
    cordon_must(syscall(SYS_close_range, SLOT_COUNT, ~0U, 0), "close", "inherited descriptors");
}

/* -1 unless `path` leads to that file. */
static int open_same(const char *path, const struct stat *file, int flags)
{
    struct stat found;
    int again = open_exactly(AT_FDCWD, path, access_of(flags) | O_NONBLOCK | O_NOCTTY);
    if (again >= 0 && (fstat(again, &found) != 0 || !is_same_file(&found, file) ||
                       fcntl(again, F_SETFL, flags) != 0))
        close_descriptor(&again);
    return again;
}

/* The same file through the read-only view, or -1 if it has no name that the user can open. */
static int open_again(int stream, const struct stat *file, int flags)
{
    char link[] = "/proc/self/fd/0", path[PATH_MAX];
    /* The usual case, which is much quicker to try than to look up. */
    int again = S_ISCHR(file->st_mode) ? open_same("/dev/null", file, flags) : -1;

    if (again >= 0)
        return again;
    link[sizeof(link) - 2] = (char)('0' + stream);
    ssize_t length = readlink(link, path, sizeof(path) - 1);
    if (length < 0)
        return -1;
    path[length] = '\0';
    return open_same(path, file, flags);
}

/*
 * A stream still belongs to the host's writable mount, so `< .git/config` could be opened for
 * writing through /proc/self/fd, and root could chmod the real /dev/null.
 */
int cordon_streams_reopen(void)
{
    int original_input = -1;

    for (int stream = 0; stream < SLOT_CHANNEL; stream++) {
        int flags = fcntl(stream, F_GETFL);
        struct stat file;

        cordon_must(fstat(stream, &file), "examine", "a standard stream");
        if (S_ISDIR(file.st_mode)) {
            errno = EISDIR;
            cordon_must(-1, "pass on", "a standard stream");
        }
        bool is_input = S_ISREG(file.st_mode) && access_of(flags) == O_RDONLY;
        if (!is_input && !(S_ISCHR(file.st_mode) && major(file.st_rdev) == MEMORY_DEVICES))
            continue;

        SCOPED int again = open_again(stream, &file, flags);
        if (again < 0)
            continue;
        (void)lseek(again, lseek(stream, 0, SEEK_CUR), SEEK_SET);
        if (is_input && stream == STDIN_FILENO)
            original_input = fcntl(stream, F_DUPFD_CLOEXEC, 0);
        cordon_must(dup2(again, stream), "pass on", "a standard stream");
    }
    return original_input;
}
