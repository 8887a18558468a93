/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* A FAT volume and a share let a confined token write. ci/rig/test names a folder on each in
 * RIG_FAT_FOLDER and RIG_SHARE_FOLDER; one that is not named is left out. */
#include "harness.h"

#include <stdlib.h>
#include <winternl.h>

#define REMOTE_DEVICE 0x10

static BOOL keeps_acls(const char *folder)
{
    HANDLE handle = open_path(folder, FILE_READ_ATTRIBUTES, SHARE_ALL, 0);
    DWORD flags = 0;

    require(GetVolumeInformationByHandleW(handle, NULL, 0, NULL, NULL, &flags, NULL, 0), folder);
    return opened(handle) && (flags & FILE_PERSISTENT_ACLS);
}

static BOOL is_remote(const char *folder)
{
    HANDLE handle = open_path(folder, FILE_READ_ATTRIBUTES, SHARE_ALL, 0);
    FILE_FS_DEVICE_INFORMATION device = {0};
    IO_STATUS_BLOCK io;

    require(!NtQueryVolumeInformationFile(handle, &io, &device, sizeof(device),
                                          FileFsDeviceInformation),
            folder);
    return opened(handle) && (device.Characteristics & REMOTE_DEVICE);
}

static BOOL confined_token_can_create_and_delete(const char *folder)
{
    char path[MAX_PATH];
    BOOL worked = TRUE;

    snprintf(path, sizeof(path), "%s\\rig-%lu", folder, GetCurrentProcessId());
    for (int restricted = 0; restricted < 2; restricted++) {
        become(restricted ? restricted_token(WRITE_RESTRICTED) : lowered_token(LOW));
        worked = worked && CreateDirectoryA(path, NULL) && RemoveDirectoryA(path);
        become(NULL);
    }
    return worked;
}

void run_tests(void)
{
    const char *fat = getenv("RIG_FAT_FOLDER");
    const char *share = getenv("RIG_SHARE_FOLDER");

    EXPECT(keeps_acls(".") && !is_remote(".") && !confined_token_can_create_and_delete("."));
    if (fat)
        EXPECT(!keeps_acls(fat) && !is_remote(fat) && confined_token_can_create_and_delete(fat));
    if (share)
        EXPECT(is_remote(share) && confined_token_can_create_and_delete(share));
}
