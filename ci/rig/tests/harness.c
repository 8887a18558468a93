/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "harness.h"

#include <stdlib.h>

#define CHILD_LIFE_MS 60000

void report(int passed, const char *file, int line, const char *text)
{
    if (passed)
        printf("ok %s\n", text);
    else
        printf("FAILED %s:%d: %s (last error %lu)\n", file, line, text, GetLastError());
}

void require(int worked, const char *step)
{
    if (worked)
        return;
    printf("FAILED to %s (error %lu)\n", step, GetLastError());
    exit(1);
}

/* Opened once, since a thread that impersonates a lesser token could not open it again. */
HANDLE own_token(void)
{
    static HANDLE token;

    require(token || OpenProcessToken(GetCurrentProcess(), TOKEN_ALL_ACCESS, &token),
            "open the token");
    return token;
}

/* The answer lasts until the next call. */
static void *token_information(HANDLE token, TOKEN_INFORMATION_CLASS kind)
{
    static void *answer[64];
    DWORD size;

    require(GetTokenInformation(token, kind, answer, sizeof(answer), &size), "query a token");
    return answer;
}

const char *own_user(void)
{
    const TOKEN_USER *user = token_information(own_token(), TokenUser);
    char *text = NULL;

    require(ConvertSidToStringSidA(user->User.Sid, &text), "print a SID");
    return text;
}

DWORD token_level(HANDLE token)
{
    const TOKEN_MANDATORY_LABEL *label = token_information(token, TokenIntegrityLevel);

    return *GetSidSubAuthority(label->Label.Sid, 0);
}

BOOL is_elevated(void)
{
    return token_level(own_token()) > MEDIUM;
}

HANDLE lowered_token(DWORD level)
{
    SID sid = {SID_REVISION, 1, {SECURITY_MANDATORY_LABEL_AUTHORITY}, {level}};
    TOKEN_MANDATORY_LABEL label = {{&sid, SE_GROUP_INTEGRITY}};
    HANDLE token = NULL;

    require(DuplicateTokenEx(own_token(), 0, NULL, SecurityImpersonation, TokenPrimary, &token) &&
                SetTokenInformation(token, TokenIntegrityLevel, &label, sizeof(label)),
            "lower a token");
    return token;
}

HANDLE restricted_token(DWORD flags)
{
    const TOKEN_GROUPS *logon = token_information(own_token(), TokenLogonSid);
    SID_AND_ATTRIBUTES sids[3] = {{logon->Groups[0].Sid, 0}};
    HANDLE token = NULL;

    require(ConvertStringSidToSidA("S-1-1-0", &sids[1].Sid) &&
                ConvertStringSidToSidA(STRANGER, &sids[2].Sid) &&
                CreateRestrictedToken(own_token(), flags, 0, NULL, 0, NULL, 3, sids, &token),
            "restrict a token");
    return token;
}

void set_default_dacl(HANDLE token, const char *sddl)
{
    TOKEN_DEFAULT_DACL dacl;
    BOOL ignored;

    require(GetSecurityDescriptorDacl(secured(sddl)->lpSecurityDescriptor, &ignored,
                                      &dacl.DefaultDacl, &ignored) &&
                SetTokenInformation(token, TokenDefaultDacl, &dacl, sizeof(dacl)),
            "set a default DACL");
}

void become(HANDLE token)
{
    require(RevertToSelf() && (!token || ImpersonateLoggedOnUser(token)), "impersonate");
}

SECURITY_ATTRIBUTES *secured(const char *sddl)
{
    static SECURITY_ATTRIBUTES attributes = {.nLength = sizeof(attributes)};

    if (!sddl)
        return NULL;
    require(ConvertStringSecurityDescriptorToSecurityDescriptorA(
                sddl, SDDL_REVISION_1, &attributes.lpSecurityDescriptor, NULL),
            "parse SDDL");
    return &attributes;
}

BOOL set_security(HANDLE object, SECURITY_INFORMATION parts, const char *sddl)
{
    return SetKernelObjectSecurity(object, parts, secured(sddl)->lpSecurityDescriptor);
}

BOOL security_has(const char *path, SECURITY_INFORMATION parts, const char *text)
{
    void *descriptor[256];
    char *sddl = "";
    DWORD size;

    /* Wine prints a label only when asked for the SACL. */
    require(GetFileSecurityA(path, parts, descriptor, sizeof(descriptor), &size) &&
                ConvertSecurityDescriptorToStringSecurityDescriptorA(
                    descriptor, SDDL_REVISION_1, parts | SACL_SECURITY_INFORMATION, &sddl, NULL),
            "read a descriptor");
    return strstr(sddl, text) != NULL;
}

void make_file(const char *path, const char *sddl)
{
    require(opened(CreateFileA(path, GENERIC_WRITE, 0, secured(sddl), CREATE_NEW, 0, NULL)), path);
}

void make_folder(const char *path, const char *sddl)
{
    require(CreateDirectoryA(path, secured(sddl)), path);
}

HANDLE open_path(const char *path, DWORD access, DWORD sharing, DWORD flags)
{
    HANDLE file = CreateFileA(path, access, sharing, NULL, OPEN_EXISTING,
                              flags | FILE_FLAG_BACKUP_SEMANTICS, NULL);

    return file == INVALID_HANDLE_VALUE ? NULL : file;
}

BOOL can_open(const char *path, DWORD access)
{
    return opened(open_path(path, access, SHARE_ALL, 0));
}

BOOL exists(const char *path)
{
    return GetFileAttributesA(path) != INVALID_FILE_ATTRIBUTES;
}

BOOL opened(HANDLE handle)
{
    return handle && handle != INVALID_HANDLE_VALUE && CloseHandle(handle);
}

const char *own_program(void)
{
    static char path[MAX_PATH];

    GetModuleFileNameA(NULL, path, sizeof(path));
    return path;
}

BOOL start_child(struct launch launch, PROCESS_INFORMATION *child)
{
    void *attributes[32];
    SIZE_T size = sizeof(attributes);
    STARTUPINFOEXA startup = {{.cb = sizeof(startup)}, (void *)attributes};
    char command[] = "child wait";

    require(InitializeProcThreadAttributeList(startup.lpAttributeList, 1, 0, &size) &&
                (!launch.attribute ||
                 UpdateProcThreadAttribute(startup.lpAttributeList, 0, launch.attribute,
                                           launch.value, launch.size, NULL, NULL)),
            "list attributes");
    return CreateProcessAsUserA(launch.token, launch.program ? launch.program : own_program(),
                                command, NULL, launch.thread_security,
                                launch.attribute == PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                launch.flags | EXTENDED_STARTUPINFO_PRESENT | DETACHED_PROCESS,
                                NULL, NULL, &startup.StartupInfo, child);
}

void end_child(PROCESS_INFORMATION *child)
{
    TerminateProcess(child->hProcess, 0);
    WaitForSingleObject(child->hProcess, INFINITE);
    CloseHandle(child->hProcess);
    CloseHandle(child->hThread);
}

int main(int count, char **arguments)
{
    if (count > 1 && !strcmp(arguments[1], "wait"))
        Sleep(CHILD_LIFE_MS);
    else
        run_tests();
    return 0;
}
