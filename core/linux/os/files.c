/* What the portable code asks about files. */
#include <dirent.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "linux/descriptor.h"
#include "base/base.h"

/* How many folders a removal holds open at once. */
enum { DEEPEST_REMOVAL = 16 };

file_kind cordon_file_kind(const char *path)
{
    struct stat found;

    if (lstat(path, &found) != 0)
        return errno == ENOENT || errno == ENOTDIR ? FILE_IS_MISSING : FILE_IS_UNKNOWN;
    if (S_ISDIR(found.st_mode))
        return FILE_IS_FOLDER;
    return S_ISLNK(found.st_mode) ? FILE_IS_LINK : FILE_IS_OTHER;
}

const char *cordon_link_target(arena *memory, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlink(path, target, sizeof(target));

    return length < 0 ? NULL : cordon_copy(memory, target, (size_t)length);
}

int64_t cordon_file_time(const char *path)
{
    struct stat found;

    return lstat(path, &found) == 0 ? found.st_mtime : 0;
}

int64_t cordon_file_size(const char *path)
{
    struct stat found;

    return lstat(path, &found) == 0 && S_ISREG(found.st_mode) ? found.st_size : -1;
}

const char *cordon_read_file(arena *memory, const char *path, size_t limit, size_t *size)
{
    SCOPED int file = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    struct stat found;

    if (file < 0 || fstat(file, &found) != 0)
        return NULL;
    if (!S_ISREG(found.st_mode)) {
        errno = S_ISDIR(found.st_mode) ? EISDIR : EINVAL;
        return NULL;
    }

    size_t wanted = (size_t)found.st_size < limit ? (size_t)found.st_size : limit;
    char *text = cordon_alloc(memory, wanted + 1);
    ssize_t got = 1;

    for (*size = 0; text && got > 0 && *size < wanted; *size += (size_t)got) {
        got = TEMP_FAILURE_RETRY(read(file, text + *size, wanted - *size));
        if (got < 0)
            return NULL;
    }
    return text;
}

static bool write_all(int file, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(file, bytes + done, size - done));

        if (written < 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

bool cordon_replace_file(const char *path, const void *bytes, size_t size, int flags)
{
    char draft[PATH_MAX + 32]; /* longer than any path, so that a name cut short cannot open */
    uint64_t tag;

    if (!cordon_random(&tag, sizeof(tag)))
        return false;
    (void)snprintf(draft, sizeof(draft), "%s.%" PRIx64, path, tag);

    int file =
        open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, flags & WRITE_PROGRAM ? 0700 : 0600);
    if (file < 0)
        return false;
    bool written = write_all(file, bytes, size) && (!(flags & WRITE_DURABLY) || fsync(file) == 0);
    if (close(file) == 0 && written && rename(draft, path) == 0)
        return true;

    int code = errno;
    unlink(draft);
    errno = code;
    return false;
}

bool cordon_append_byte(const char *path)
{
    SCOPED int file = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);

    return file >= 0 && write_all(file, "x", 1);
}

static DIR *open_listing(int parent, const char *name)
{
    int folder = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *listing = folder < 0 ? NULL : fdopendir(folder);

    if (!listing)
        close_descriptor(&folder);
    return listing;
}

/* NULL at the end, with errno 0 unless reading failed. */
static const char *next_name(DIR *listing)
{
    const struct dirent *entry;

    do {
        errno = 0;
        entry = readdir(listing);
    } while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
    return entry ? entry->d_name : NULL;
}

/* True unless errno tells of a failure. */
static bool close_listing(DIR *listing)
{
    int code = errno;

    closedir(listing);
    errno = code;
    return code == 0;
}

bool cordon_list_folder(arena *memory, const char *path, size_t limit, text_list *names)
{
    DIR *listing = open_listing(AT_FDCWD, path);
    const char *name;

    if (!listing)
        return false;
    for (errno = 0; limit > 0 && (name = next_name(listing)); limit--)
        LIST_PUSH(memory, *names, cordon_copy(memory, name, strlen(name)));
    return close_listing(listing);
}

static bool make_folder(const char *path)
{
    struct stat found;

    return mkdir(path, 0700) == 0 ||
           (errno == EEXIST && stat(path, &found) == 0 && S_ISDIR(found.st_mode));
}

bool cordon_make_folders(const char *path)
{
    char parent[PATH_MAX];

    if (make_folder(path))
        return true;
    if (errno != ENOENT || !*path)
        return false;
    for (const char *end = path; (end = strchr(end + 1, '/'));) {
        (void)snprintf(parent, sizeof(parent), "%.*s", (int)(end - path), path);
        if (!make_folder(parent))
            return false;
    }
    return make_folder(path);
}

bool cordon_rename(const char *from, const char *to)
{
    return rename(from, to) == 0;
}

/* Moves a folder up into `top`, so that no depth of tree can use up the stack or descriptors. */
static bool hoist(int top, int parent, const char *name)
{
    char fresh[32];
    uint64_t tag;

    if (!cordon_random(&tag, sizeof(tag)))
        return false;
    (void)snprintf(fresh, sizeof(fresh), "%" PRIx64, tag);
    return renameat(parent, name, top, fresh) == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST_REMOVAL bounds it. */
static bool remove_entry(int top, int parent, const char *name, int depth)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return false;
    /* Tools such as Go take the write permission off their folders. */
    (void)fchmodat(parent, name, 0700, AT_SYMLINK_NOFOLLOW);
    if (depth == DEEPEST_REMOVAL)
        return hoist(top, parent, name);

    for (bool progress = true; progress;) {
        DIR *listing = open_listing(parent, name);
        const char *child;

        if (!listing)
            return errno == ENOENT;
        progress = false;
        while ((child = next_name(listing)) &&
               remove_entry(depth ? top : dirfd(listing), dirfd(listing), child, depth + 1))
            progress = true;
        if (!close_listing(listing))
            return false;
        if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno == ENOENT)
            return true;
        progress = progress && errno == ENOTEMPTY;
    }
    return false;
}

bool cordon_remove(const char *path)
{
    return remove_entry(-1, AT_FDCWD, path, 0);
}
