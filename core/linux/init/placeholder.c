#include "linux/placeholder.h"

#include <limits.h>
#include <string.h>
#include <sys/file.h>

#include "linux/descriptor.h"
#include "linux/launch.h"
#include "base/base.h"

enum {
    PLACEHOLDER_MODE = S_ISVTX | 0745, /* one that nobody chooses */
    PLACEHOLDER_TIME = 316281746,      /* in January 1980, for disks without modes: WSL's C: */
    MOST_ATTEMPTS = 5000,
    DEEPEST_NESTING = 64
};

bool cordon_is_placeholder(const struct stat *found)
{
    if (!S_ISDIR(found->st_mode) && !S_ISFIFO(found->st_mode))
        return false;
    return (found->st_mode & (S_ISVTX | 0777)) == PLACEHOLDER_MODE ||
           found->st_mtime == PLACEHOLDER_TIME;
}

static int open_parent(const char *path)
{
    char parent[PATH_MAX];
    size_t length = (size_t)(cordon_path_name(path) - path);

    errno = ENAMETOOLONG;
    if (length >= sizeof(parent))
        return -1;
    *(char *)mempcpy(parent, path, length) = '\0';
    return open_exactly(AT_FDCWD, parent, O_PATH | O_DIRECTORY);
}

static int open_for_locking(int parent, const char *name)
{
    return open_exactly(parent, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

/* Whether `name` still leads to the open file, whose state goes to `found`. */
static bool is_still_there(int parent, const char *name, int file, struct stat *found)
{
    struct stat named;

    return fstat(file, found) == 0 && fstatat(parent, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           is_same_file(&named, found);
}

static bool is_empty(int folder)
{
    /* As the kernel lays them out, with room for ".", ".." and one more, however long its name. */
    struct entry {
        uint64_t inode, next;
        unsigned short length;
    } entries[24];
    ssize_t size = syscall(SYS_getdents64, folder, entries, sizeof(entries));
    int count = 0;

    for (ssize_t at = 0; at < size; count++)
        at += ((struct entry *)(void *)((char *)entries + at))->length;
    return size >= 0 && count <= 2;
}

static int create(int parent, const char *name, bool as_pipe)
{
    const struct timespec stamp[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = PLACEHOLDER_TIME}};
    struct stat found;

    if (!(as_pipe && mkfifoat(parent, name, PLACEHOLDER_MODE) == 0) &&
        mkdirat(parent, name, PLACEHOLDER_MODE) != 0)
        return errno == EEXIST ? 0 : -1;
    if (fstatat(parent, name, &found, AT_SYMLINK_NOFOLLOW) != 0 || cordon_is_placeholder(&found))
        return 0;

    /* A default ACL has trimmed the mode, or the disk keeps none. */
    SCOPED int made = open_for_locking(parent, name);
    (void)fchmod(made, (found.st_mode & S_ISGID) | PLACEHOLDER_MODE);
    if (fstat(made, &found) == 0 && !cordon_is_placeholder(&found))
        (void)futimens(made, stamp);
    return 0;
}

/* After a failure to create something in it. An owner could change the folder's mode. */
static bool is_closed_to_command(int folder)
{
    struct stat found;

    return errno == EROFS ||
           (errno == EACCES && fstat(folder, &found) == 0 && found.st_uid != geteuid());
}

/* False if it is worth trying again. */
static bool try_hold(int parent, const char *name, const struct stat *seen)
{
    struct stat found;

    if (!S_ISDIR(seen->st_mode) && !cordon_is_placeholder(seen))
        return true;

    int file = open_for_locking(parent, name);
    if (file < 0)
        return errno == EACCES && !cordon_is_placeholder(seen);
    /* An empty folder may be a placeholder that is about to get its mark. */
    bool is_wanted = cordon_is_placeholder(seen) || is_empty(file);
    bool is_locked = is_wanted && flock(file, LOCK_SH | LOCK_NB) == 0;
    bool is_there = is_still_there(parent, name, file, &found);
    if (is_there && is_locked)
        return true; /* the descriptor stays open */
    close(file);
    if (is_there && cordon_is_placeholder(&found))
        cordon_sleep(1); /* another run is removing it */
    return is_there && !cordon_is_placeholder(&found);
}

bool cordon_placeholder_hold(const char *path, bool as_pipe)
{
    SCOPED int parent = cordon_must(open_parent(path), "open the folder of", path);
    const char *name = cordon_path_name(path);
    struct stat seen;

    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        if (fstatat(parent, name, &seen, AT_SYMLINK_NOFOLLOW) == 0) {
            if (try_hold(parent, name, &seen))
                return true;
        } else if (errno != ENOENT || create(parent, name, as_pipe) != 0) {
            if (is_closed_to_command(parent))
                return false;
            break;
        }
    }
    return cordon_must(-1, "keep a placeholder at", path);
}

/* Init could write in a folder that its owner had made read-only, so the host must as well. */
static int remove_from(int parent, const char *name, int flags)
{
    struct stat folder;

    if (unlinkat(parent, name, flags) == 0)
        return 0;
    if (errno != EACCES || fstat(parent, &folder) != 0 ||
        fchmodat(parent, ".", folder.st_mode | S_IWUSR, 0) != 0)
        return -1;

    int result = unlinkat(parent, name, flags), code = errno;
    (void)fchmodat(parent, ".", folder.st_mode, 0);
    errno = code;
    return result;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_NESTING bounds it. */
static release_result release(arena *memory, const char *path, int depth)
{
    const char *name = cordon_path_name(path);
    text_list inside = {0};
    struct stat found;

    if (depth == DEEPEST_NESTING || lstat(path, &found) != 0 || !cordon_is_placeholder(&found))
        return RELEASE_NOTHING;

    SCOPED int parent = open_parent(path);
    SCOPED int file = parent < 0 ? -1 : open_for_locking(parent, name);
    if (file < 0)
        return errno == ENOENT || errno == ELOOP ? RELEASE_NOTHING : RELEASE_FAILED;
    if (flock(file, LOCK_EX | LOCK_NB) != 0)
        return RELEASE_IN_USE;
    if (!is_still_there(parent, name, file, &found) || !cordon_is_placeholder(&found))
        return RELEASE_NOTHING;

    int flags = S_ISDIR(found.st_mode) ? AT_REMOVEDIR : 0;
    if (remove_from(parent, name, flags) == 0)
        return RELEASE_DONE;
    if (errno != ENOTEMPTY || !cordon_list_folder(memory, path, SIZE_MAX, &inside))
        return RELEASE_FAILED;
    for (size_t i = 0; i < inside.count; i++)
        release(memory, cordon_path_join(memory, path, inside.items[i]), depth + 1);
    if (remove_from(parent, name, flags) == 0)
        return RELEASE_DONE;

    /* Someone has put files in it, so it is theirs now, with a mode like its parent's. */
    if (errno == ENOTEMPTY && fstat(parent, &found) == 0)
        (void)fchmod(file, (found.st_mode & (S_ISGID | 0775)) | S_IRWXU);
    return RELEASE_NOTHING;
}

release_result cordon_placeholder_release(arena *memory, const char *path)
{
    return release(memory, path, 0);
}
