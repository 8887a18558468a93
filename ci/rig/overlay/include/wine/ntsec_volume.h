/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The two drives that honour no descriptors. ci/rig/run makes each as a folder of the prefix. */
#pragma once

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum ntsec_volume { NTSEC_ON_NTFS, NTSEC_ON_FAT, NTSEC_ON_SHARE };

static inline enum ntsec_volume ntsec_volume_of_fd(int unix_fd);

static inline enum ntsec_volume ntsec_volume_of_path(const char *path)
{
    static const char relative[] = "/proc/self/fd/";

    if (!strncmp(path, relative, sizeof(relative) - 1))
        return ntsec_volume_of_fd((int)strtol(path + sizeof(relative) - 1, NULL, 10));
    if (strstr(path, "/dosdevices/f:"))
        return NTSEC_ON_FAT;
    if (strstr(path, "/dosdevices/n:") || strstr(path, "/dosdevices/unc/"))
        return NTSEC_ON_SHARE;
    return NTSEC_ON_NTFS;
}

static inline enum ntsec_volume ntsec_volume_of_fd(int unix_fd)
{
    char link[32];
    char path[PATH_MAX];
    ssize_t length;

    snprintf(link, sizeof(link), "/proc/self/fd/%d", unix_fd);
    length = readlink(link, path, sizeof(path) - 1);
    path[length < 0 ? 0 : length] = 0;
    return ntsec_volume_of_path(path);
}
