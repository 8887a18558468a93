/* Where glibc and musl differ. The library is built with either, and the command with musl. */
#ifndef CORDON_LINUX_LIBC_H
#define CORDON_LINUX_LIBC_H

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#ifndef STATX_TYPE
#include <linux/stat.h>
#endif

#ifndef TEMP_FAILURE_RETRY
#define TEMP_FAILURE_RETRY(call)                                                                   \
    ({                                                                                             \
        long outcome;                                                                              \
        do                                                                                         \
            outcome = (call);                                                                      \
        while (outcome == -1 && errno == EINTR);                                                   \
        outcome;                                                                                   \
    })
#endif

/* musl's O_ACCMODE takes in O_PATH, which would make such a descriptor look writable. */
static inline int access_of(int flags)
{
    return flags & (O_WRONLY | O_RDWR);
}

/* 1 if something is mounted there, 0 if not, -1 if the path cannot be examined. */
static inline int mount_state(int folder, const char *path)
{
    enum { DONT_SYNC = 0x4000 }; /* AT_STATX_DONT_SYNC */
    struct statx found;

    if (syscall(SYS_statx, folder, path, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW | DONT_SYNC, 0,
                &found) != 0)
        return -1;
    return (found.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

#endif
