/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* AccessCheck and opening a folder both give the masks that Windows 11 (build 26200) granted, as
 * blairducrayoppat/blarai-public records in its effective-access files. */
#include "harness.h"

#include <winternl.h>

#define MODIFY "0x1301bf"
#define NO_WRITING "0x116"

/* Each DACL also gives SYSTEM and Administrators everything. "%s" is the user, who is the owner. */
static const struct {
    const char *denied;
    const char *allowed;
    DWORD standard;
    DWORD write_restricted;
    DWORD restricted;
} recorded[] = {
    {"", "", 0x060000, 0, 0},
    {"", "(A;;" MODIFY ";;;%s)", 0x1701bf, 0x1200a9, 0},
    {"", "(A;;FA;;;%s)", 0x1f01ff, 0x1200e9, 0},
    {"", "(A;;" MODIFY ";;;%s)(A;;" MODIFY ";;;" STRANGER ")", 0x1701bf, 0x1301bf, 0x1301bf},
    {"(D;;" NO_WRITING ";;;" STRANGER ")", "(A;;" MODIFY ";;;%s)(A;;" MODIFY ";;;" STRANGER ")",
     0x1701bf, 0x1300a9, 0x1300a9},
};

static DWORD by_access_check(HANDLE token, const char *sddl)
{
    GENERIC_MAPPING mapping = {FILE_GENERIC_READ, FILE_GENERIC_WRITE, FILE_GENERIC_EXECUTE,
                               FILE_ALL_ACCESS};
    PRIVILEGE_SET privileges;
    DWORD size = sizeof(privileges);
    HANDLE client = NULL;
    DWORD granted = 0;
    BOOL allowed;

    require(DuplicateToken(token, SecurityIdentification, &client) &&
                AccessCheck(secured(sddl)->lpSecurityDescriptor, client, MAXIMUM_ALLOWED, &mapping,
                            &privileges, &size, &granted, &allowed),
            "check access");
    return granted;
}

/* Each right is asked for alone, so that no other right is added to the request. */
static DWORD by_opening(HANDLE token, const WCHAR *path)
{
    OBJECT_ATTRIBUTES attributes;
    UNICODE_STRING name;
    DWORD granted = 0;

    require(RtlDosPathNameToNtPathName_U(path, &name, NULL, NULL), "name a folder");
    InitializeObjectAttributes(&attributes, &name, OBJ_CASE_INSENSITIVE, NULL, NULL);
    become(token);
    for (DWORD right = 1; right <= SYNCHRONIZE; right <<= 1) {
        IO_STATUS_BLOCK io;
        HANDLE folder;

        if ((right & FILE_ALL_ACCESS) &&
            !NtOpenFile(&folder, right, &attributes, &io, SHARE_ALL, FILE_DIRECTORY_FILE) &&
            opened(folder))
            granted |= right;
    }
    become(NULL);
    return granted;
}

static BOOL grants(HANDLE token, const char *sddl, const WCHAR *path, DWORD mask)
{
    return by_access_check(token, sddl) == mask && by_opening(token, path) == mask;
}

void run_tests(void)
{
    const char *user = own_user();

    if (is_elevated()) {
        EXPECT(by_access_check(own_token(), "O:SYG:SYD:(A;;FA;;;BA)") == FILE_ALL_ACCESS);
        return;
    }
    /* The parent lends its children neither deletion nor the reading of attributes. */
    make_folder("parent", "D:P(A;;0x1201be;;;WD)");
    for (size_t i = 0; i < ARRAYSIZE(recorded); i++) {
        char allowed[256];
        char sddl[512];
        WCHAR path[16];

        snprintf(allowed, sizeof(allowed), recorded[i].allowed, user);
        snprintf(sddl, sizeof(sddl), "O:%sG:%sD:P%s(A;;FA;;;SY)(A;;FA;;;BA)%s", user, user,
                 recorded[i].denied, allowed);
        swprintf(path, ARRAYSIZE(path), L"parent\\%u", (unsigned)i);
        require(CreateDirectoryW(path, secured(sddl)), "make a folder");
        EXPECT(grants(own_token(), sddl, path, recorded[i].standard));
        EXPECT(
            grants(restricted_token(WRITE_RESTRICTED), sddl, path, recorded[i].write_restricted));
        EXPECT(grants(restricted_token(0), sddl, path, recorded[i].restricted));
    }
}
