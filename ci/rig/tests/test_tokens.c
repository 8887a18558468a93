/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The second pass of a restricted token, and integrity levels, on files, keys and Schannel. */
#include "harness.h"

#define SECURITY_WIN32
#include <security.h>
#include <winternl.h>

static void restricting_sids_must_agree(void)
{
    make_file("plain", NULL);
    make_file("granted", "D:(A;;FA;;;BU)(A;;FA;;;" STRANGER ")");
    make_file("refused", "D:(D;;0x2;;;" STRANGER ")(A;;FA;;;WD)");
    EXPECT(can_open("plain", GENERIC_WRITE) && can_open("refused", GENERIC_WRITE));

    become(restricted_token(WRITE_RESTRICTED));
    EXPECT(can_open("plain", GENERIC_READ) && can_open("granted", GENERIC_WRITE));
    EXPECT_DENIED(can_open("plain", GENERIC_WRITE));
    EXPECT_DENIED(can_open("plain", WRITE_DAC));
    EXPECT_DENIED(can_open("refused", GENERIC_WRITE));
    EXPECT_DENIED(CreateDirectoryA("new", NULL));

    become(restricted_token(0));
    EXPECT(can_open("granted", GENERIC_READ));
    EXPECT_DENIED(can_open("plain", GENERIC_READ));
    become(NULL);
}

static void only_a_label_stops_deletion_through_the_parent(void)
{
    make_file("victim", NULL);
    become(lowered_token(LOW));
    EXPECT_DENIED(DeleteFileA("victim"));
    become(restricted_token(WRITE_RESTRICTED));
    EXPECT(DeleteFileA("victim"));
    become(NULL);
}

static void labels_bind_lower_levels(void)
{
    make_folder("low", "S:(ML;OICI;NW;;;LW)");
    make_file("low\\inherits", NULL);
    make_file("low\\secret", "S:(ML;;NRNWNX;;;ME)");
    make_file("unlabelled", NULL);
    EXPECT(can_open("low\\secret", GENERIC_READ));

    become(lowered_token(LOW));
    EXPECT(can_open("low\\inherits", GENERIC_WRITE) && can_open("unlabelled", GENERIC_READ));
    EXPECT_DENIED(can_open("unlabelled", GENERIC_WRITE));
    EXPECT_DENIED(can_open("low\\secret", GENERIC_READ));
    EXPECT_ERROR(CreateDirectoryA("low\\raised", secured("S:(ML;;NW;;;ME)")), INVALID_LABEL);
    become(NULL);
}

static BOOL can_open_token(DWORD access)
{
    HANDLE token;

    return OpenProcessToken(GetCurrentProcess(), access, &token) && opened(token);
}

static void a_token_is_guarded_like_other_objects(void)
{
    EXPECT(can_open_token(TOKEN_ADJUST_DEFAULT));
    become(lowered_token(LOW));
    EXPECT(can_open_token(TOKEN_QUERY));
    EXPECT_DENIED(can_open_token(TOKEN_ADJUST_DEFAULT));
    become(restricted_token(WRITE_RESTRICTED));
    EXPECT(can_open_token(TOKEN_QUERY));
    EXPECT_DENIED(can_open_token(TOKEN_ADJUST_DEFAULT));
    become(NULL);
}

static BOOL can_open_key(const char *name, DWORD access)
{
    HKEY key;

    SetLastError(RegOpenKeyExA(HKEY_CURRENT_USER, name, 0, access, &key));
    return GetLastError() == ERROR_SUCCESS && RegCloseKey(key) == ERROR_SUCCESS;
}

#define SHELL_FOLDERS "Software\\Microsoft\\Windows\\CurrentVersion\\Explorer\\Shell Folders"

static BOOL succeeded(LSTATUS status)
{
    SetLastError(status);
    return status == ERROR_SUCCESS;
}

static BOOL can_set_by_path(void)
{
    return succeeded(RegSetKeyValueA(HKEY_CURRENT_USER, SHELL_FOLDERS, "test", REG_SZ, "", 1)) &&
           succeeded(RegDeleteKeyValueA(HKEY_CURRENT_USER, SHELL_FOLDERS, "test"));
}

/* RegOpenKey asks for whatever is allowed. */
static BOOL can_set_as_of_old(void)
{
    HKEY key;

    return succeeded(RegOpenKeyA(HKEY_CURRENT_USER, SHELL_FOLDERS, &key)) &&
           succeeded(RegSetValueExA(key, "test", 0, REG_SZ, (const BYTE *)"", 1)) &&
           succeeded(RegDeleteValueA(key, "test")) && succeeded(RegCloseKey(key));
}

static BOOL can_open_through_ntdll(const char *function, DWORD access)
{
    typedef NTSTATUS WINAPI opener(HANDLE *, ACCESS_MASK, OBJECT_ATTRIBUTES *, ULONG, void *, ULONG,
                                   void *);
    opener *open_key = (opener *)(void *)GetProcAddress(GetModuleHandleA("ntdll"), function);
    UNICODE_STRING itself = {0, 0, L""};
    OBJECT_ATTRIBUTES path = {.Length = sizeof(path), .ObjectName = &itself};
    HANDLE key;

    require(RegOpenKeyExA(HKEY_CURRENT_USER, SHELL_FOLDERS, 0, KEY_READ,
                          (HKEY *)&path.RootDirectory) == ERROR_SUCCESS,
            "read a key");
    return succeeded(
               (LSTATUS)RtlNtStatusToDosError(open_key(&key, access, &path, 0, NULL, 0, NULL))) &&
           CloseHandle(key) && CloseHandle(path.RootDirectory);
}

static void only_wines_libraries_have_allowances(void)
{
    static const char *const functions[] = {"NtOpenKey", "NtOpenKeyEx", "NtCreateKey"};
    DYNAMIC_TIME_ZONE_INFORMATION zone;

    EXPECT(can_set_by_path() && can_set_as_of_old());
    for (size_t i = 0; i < ARRAYSIZE(functions); i++)
        EXPECT(can_open_through_ntdll(functions[i], KEY_ALL_ACCESS));
    become(restricted_token(WRITE_RESTRICTED));
    EXPECT_DENIED(can_set_by_path());
    EXPECT_DENIED(can_set_as_of_old());
    for (size_t i = 0; i < ARRAYSIZE(functions); i++) {
        EXPECT(can_open_through_ntdll(functions[i], KEY_READ));
        EXPECT_DENIED(can_open_through_ntdll(functions[i], KEY_SET_VALUE));
        EXPECT_DENIED(can_open_through_ntdll(functions[i], KEY_ALL_ACCESS));
    }
    /* Wine asks for all rights to read the zone's key. */
    EXPECT(GetDynamicTimeZoneInformation(&zone) != TIME_ZONE_ID_INVALID && zone.StandardName[0]);
    become(NULL);
}

static SECURITY_STATUS acquire_schannel(void)
{
    CredHandle credentials;

    return AcquireCredentialsHandleA(NULL, "Microsoft Unified Security Protocol Provider",
                                     SECPKG_CRED_OUTBOUND, NULL, NULL, NULL, NULL, &credentials,
                                     NULL);
}

static void restricted_tokens_lose_keys_and_schannel(void)
{
    EXPECT(can_open_key("Software", KEY_ALL_ACCESS) && can_open_key(SHELL_FOLDERS, KEY_SET_VALUE));
    EXPECT(acquire_schannel() == SEC_E_OK);
    become(restricted_token(WRITE_RESTRICTED));
    EXPECT(can_open_key("Software", KEY_READ));
    EXPECT_DENIED(can_open_key("Software", KEY_SET_VALUE));
    EXPECT_DENIED(can_open_key("Software", KEY_ALL_ACCESS));
    EXPECT_DENIED(can_open_key(SHELL_FOLDERS, KEY_SET_VALUE));
    EXPECT(acquire_schannel() == SEC_E_NO_CREDENTIALS);
    become(NULL);
}

void run_tests(void)
{
    restricting_sids_must_agree();
    only_a_label_stops_deletion_through_the_parent();
    labels_bind_lower_levels();
    a_token_is_guarded_like_other_objects();
    restricted_tokens_lose_keys_and_schannel();
    only_wines_libraries_have_allowances();
}
