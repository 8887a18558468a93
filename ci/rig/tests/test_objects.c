/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The security of named objects and their directories, with the calls that stop MSYS. */
#include "harness.h"

#include <winternl.h>

#define USES_DIRECTORY (READ_CONTROL | 0xf) /* to query, traverse, and create in it */
#define FOR_EVERYONE "D:(A;;0x2000f;;;WD)"  /* as MSYS makes its directory */

NTSTATUS NTAPI NtCreateDirectoryObject(HANDLE *, ACCESS_MASK, OBJECT_ATTRIBUTES *);
NTSTATUS NTAPI NtQueryDirectoryObject(HANDLE, void *, ULONG, BOOLEAN, BOOLEAN, ULONG *, ULONG *);

/* Opens the directory if it exists. Gives NULL on failure. */
static HANDLE directory(const WCHAR *path, const char *sddl)
{
    OBJECT_ATTRIBUTES attributes;
    UNICODE_STRING name;
    HANDLE handle = NULL;
    NTSTATUS status;

    RtlInitUnicodeString(&name, path);
    InitializeObjectAttributes(&attributes, &name, OBJ_OPENIF, NULL,
                               sddl ? secured(sddl)->lpSecurityDescriptor : NULL);
    status = NtCreateDirectoryObject(&handle, USES_DIRECTORY, &attributes);
    SetLastError(RtlNtStatusToDosError(status));
    return status < 0 ? NULL : handle;
}

static HANDLE event(const char *name)
{
    return CreateEventA(NULL, TRUE, FALSE, name);
}

static BOOL can_set(const char *name)
{
    return opened(OpenEventA(EVENT_MODIFY_STATE, FALSE, name));
}

static HANDLE section(const char *name, const char *sddl)
{
    return CreateFileMappingA(INVALID_HANDLE_VALUE, secured(sddl), PAGE_READWRITE, 0, 1, name);
}

static void a_directory_has_its_creators_level(void)
{
    const WCHAR *shared = L"\\BaseNamedObjects\\rig-medium";
    const WCHAR *own = L"\\BaseNamedObjects\\rig-low";

    EXPECT(directory(shared, FOR_EVERYONE) && directory(shared, FOR_EVERYONE));
    become(lowered_token(LOW));
    EXPECT_DENIED(directory(shared, FOR_EVERYONE));
    EXPECT_DENIED(event("Global\\rig-medium\\event"));
    EXPECT(directory(own, FOR_EVERYONE) && directory(own, FOR_EVERYONE));
    EXPECT(event("Global\\rig-low\\event") && can_set("Global\\rig-low\\event"));
    become(NULL);
}

static void the_session_directory_wants_the_user_or_the_logon_sid(void)
{
    SID_AND_ATTRIBUTES everyone = {0};
    HANDLE without_logon = NULL;
    DWORD session = 0;
    WCHAR own[64];

    ProcessIdToSessionId(GetCurrentProcessId(), &session);
    swprintf(own, ARRAYSIZE(own), L"\\Sessions\\BNOLINKS\\%lu\\rig-own", session);
    require(ConvertStringSidToSidA("S-1-1-0", &everyone.Sid) &&
                CreateRestrictedToken(own_token(), WRITE_RESTRICTED, 0, NULL, 0, NULL, 1, &everyone,
                                      &without_logon),
            "restrict a token");
    become(without_logon);
    EXPECT_DENIED(event("rig-unlisted"));
    EXPECT(event("Global\\rig-unlisted"));
    become(restricted_token(WRITE_RESTRICTED));
    EXPECT(event("rig-listed") && can_set("rig-listed"));
    become(lowered_token(LOW));
    EXPECT(directory(own, NULL) && event("rig-own\\event"));
    become(NULL);
}

static void an_object_without_a_descriptor_gets_one(void)
{
    HANDLE token = restricted_token(WRITE_RESTRICTED);

    EXPECT(event("rig-local") && event("Global\\rig-global") && can_set("Global\\rig-global"));
    become(lowered_token(LOW));
    EXPECT(opened(OpenEventA(SYNCHRONIZE, FALSE, "rig-local")));
    EXPECT_DENIED(can_set("rig-local"));

    become(token);
    EXPECT(can_set("rig-local")); /* It inherited an entry for the logon SID. */
    EXPECT_DENIED(can_set("Global\\rig-global"));
    EXPECT(event("Global\\rig-before"));
    EXPECT_DENIED(can_set("Global\\rig-before"));
    set_default_dacl(token, "D:(A;;GA;;;BU)(A;;GA;;;" STRANGER ")");
    become(token);
    EXPECT(event("Global\\rig-after") && can_set("Global\\rig-after"));
    become(NULL);
}

static void a_section_for_the_user_refuses_a_restricted_token(void)
{
    char sddl[128];

    snprintf(sddl, sizeof(sddl), "D:(A;;GA;;;%s)(A;;GA;;;BA)(A;;GA;;;SY)", own_user());
    EXPECT(section("rig-section", sddl) && section("rig-section", sddl));
    become(restricted_token(WRITE_RESTRICTED));
    EXPECT_DENIED(section("rig-section", sddl));
    EXPECT(section("rig-another", sddl));
    become(NULL);
}

static void a_directory_lists_many_entries_at_once(void)
{
    HANDLE listed = directory(L"\\BaseNamedObjects\\rig-listed", FOR_EVERYONE);
    UNICODE_STRING strings[32]; /* a name and a type for each entry, then their text */
    ULONG position = 0;

    require(listed && event("Global\\rig-listed\\a") && event("Global\\rig-listed\\b"), "fill it");
    EXPECT(!NtQueryDirectoryObject(listed, strings, sizeof(strings), FALSE, TRUE, &position, NULL));
    EXPECT(position == 2 && !wcscmp(strings[3].Buffer, L"Event") && !strings[4].Buffer);
}

void run_tests(void)
{
    a_directory_has_its_creators_level();
    the_session_directory_wants_the_user_or_the_logon_sid();
    an_object_without_a_descriptor_gets_one();
    a_section_for_the_user_refuses_a_restricted_token();
    a_directory_lists_many_entries_at_once();
}
