/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A file's descriptor lives in an extended attribute, so it follows renames and hard links. */
#include "config.h"

#include "ntsec_acl.h"
#include "wine/ntsec_volume.h"

#define SD_XATTR "user.ntsec.sd"
#define SD_LIMIT 4096 /* ext4 holds one block of attributes */

/* What an object in a user's profile has. Mode o+w adds Everyone, to this object only. */
struct security_descriptor *ntsec_profile_sd(mode_t mode, unsigned int all, unsigned int read)
{
    int flags = INHERITED_ACE | (S_ISDIR(mode) ? NTSEC_INHERITABLE : 0);
    struct ntsec_acl sacl;
    struct ntsec_acl dacl;

    ntsec_acl_start(&sacl, &local_user_sid, &domain_users_sid);
    ntsec_acl_start(&dacl, sacl.owner, sacl.group);
    if (mode & S_IWOTH)
        ntsec_acl_allow(&dacl, &world_sid, 0, FILE_GENERIC_WRITE | DELETE | read);
    ntsec_acl_allow(&dacl, &local_system_sid, flags, all);
    ntsec_acl_allow(&dacl, &builtin_admins_sid, flags, all);
    ntsec_acl_allow(&dacl, &local_user_sid, flags, all);
    ntsec_acl_allow(&dacl, &builtin_users_sid, flags, read);
    return ntsec_make_sd(SE_DACL_AUTO_INHERITED, &sacl, &dacl);
}

/* FAT checks nothing, and a share's server knows the user but not the token's restrictions. */
static struct security_descriptor *open_to_all(void)
{
    struct ntsec_acl sacl;

    ntsec_acl_start(&sacl, &world_sid, &world_sid);
    ntsec_acl_label(&sacl, SECURITY_MANDATORY_UNTRUSTED_RID, 0);
    return ntsec_make_sd(0, &sacl, NULL);
}

/* Reads by `path`, or by `unix_fd` if that is NULL. A damaged descriptor gives NULL: no access. */
static struct security_descriptor *load(const char *path, int unix_fd)
{
    unsigned int stored[SD_LIMIT / sizeof(unsigned int)];
    ssize_t size = path ? getxattr(path, SD_XATTR, stored, sizeof(stored))
                        : fgetxattr(unix_fd, SD_XATTR, stored, sizeof(stored));
    struct stat status;

    if (size > 0 && sd_is_valid((struct security_descriptor *)stored, size))
        return memdup(stored, size);
    if (size >= 0 || errno == ERANGE)
        return NULL;
    if (path ? stat(path, &status) : fstat(unix_fd, &status))
        return NULL;
    if ((path ? ntsec_volume_of_path(path) : ntsec_volume_of_fd(unix_fd)) != NTSEC_ON_NTFS)
        return open_to_all();
    return ntsec_profile_sd(status.st_mode, FILE_ALL_ACCESS,
                            FILE_GENERIC_READ | FILE_GENERIC_EXECUTE);
}

struct security_descriptor *ntsec_load(const char *path)
{
    return load(path, -1);
}

struct security_descriptor *ntsec_load_fd(int unix_fd)
{
    return load(NULL, unix_fd);
}

struct security_descriptor *ntsec_load_parent(const char *path, int follow)
{
    char *resolved = ntsec_resolve(path, follow);
    struct security_descriptor *sd;

    if (!resolved)
        return NULL;
    strrchr(resolved, '/')[1] = 0;
    sd = ntsec_load(resolved);
    free(resolved);
    return sd;
}

int ntsec_store(int unix_fd, const struct security_descriptor *sd)
{
    size_t size = ntsec_sd_size(sd);
    struct stat status;
    int failed;

    if (ntsec_volume_of_fd(unix_fd) != NTSEC_ON_NTFS)
        return 1;
    if (size > SD_LIMIT) {
        set_error(STATUS_DISK_FULL);
        return 0;
    }
    failed = fsetxattr(unix_fd, SD_XATTR, sd, size, 0);
    /* Linux refuses attributes on a read-only file, and NT does not. */
    if (failed && errno == EACCES && !fstat(unix_fd, &status) &&
        !fchmod(unix_fd, status.st_mode | S_IWUSR)) {
        failed = fsetxattr(unix_fd, SD_XATTR, sd, size, 0);
        fchmod(unix_fd, status.st_mode);
    }
    if (failed)
        file_set_error();
    return !failed;
}
