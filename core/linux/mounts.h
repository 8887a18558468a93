/* In init: the mount calls that take descriptors, so that no path can change under them. */
#ifndef CORDON_LINUX_MOUNTS_H
#define CORDON_LINUX_MOUNTS_H

#include <sys/mount.h>
#ifndef MOUNT_ATTR_RDONLY /* musl, and glibc before 2.36 */
#include <linux/mount.h>
#endif

#include "linux/descriptor.h"
#include "linux/launch.h"

/* Each of these covers the mounts below as well. `path` is for the error. */

static inline long set_attributes(int mount, struct mount_attr attributes)
{
    return syscall(SYS_mount_setattr, mount, "", AT_EMPTY_PATH | AT_RECURSIVE, &attributes,
                   sizeof(attributes));
}

static inline void restrict_mounts(int mount, unsigned flags, const char *path)
{
    cordon_must(set_attributes(mount, (struct mount_attr){.attr_set = flags}), "protect", path);
}

static inline int copy_tree(int source, const char *path)
{
    return cordon_must(syscall(SYS_open_tree, source, "",
                               OPEN_TREE_CLONE | OPEN_TREE_CLOEXEC | AT_EMPTY_PATH | AT_RECURSIVE),
                       "copy the mount of", path);
}

static inline void attach(int mount, int target, const char *path)
{
    cordon_must(syscall(SYS_move_mount, mount, "", target, "",
                        MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH),
                "mount", path);
}

#endif
