/* Recognising a placeholder: init makes and locks them, and the host removes them. */
#include "linux/common/common.h"

bool cordon_is_placeholder(const struct stat *found)
{
    bool is_empty_file = S_ISREG(found->st_mode) && found->st_size == 0;

    if (!S_ISDIR(found->st_mode) && !S_ISFIFO(found->st_mode) && !is_empty_file)
        return false;
    return (found->st_mode & (S_ISVTX | 0777)) == PLACEHOLDER_MODE ||
           found->st_mtime == PLACEHOLDER_TIME;
}

int cordon_placeholder_open(int parent, const char *name)
{
    return open_exactly(parent, name, O_RDONLY | O_NONBLOCK | O_NOCTTY);
}

bool cordon_is_still_named(int parent, const char *name, int file, struct stat *found)
{
    struct stat named;

    return fstat(file, found) == 0 && fstatat(parent, name, &named, AT_SYMLINK_NOFOLLOW) == 0 &&
           is_same_file(&named, found);
}
