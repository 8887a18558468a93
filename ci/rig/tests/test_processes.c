/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The default security of processes and threads, and a label on a program. */
#include "harness.h"

#include <winternl.h>

#define MITIGATION_CLASS ((PROCESSINFOCLASS)52) /* ProcessMitigationPolicy */
#define PROHIBIT_DYNAMIC_CODE (1ULL << 36)

static PROCESS_INFORMATION target;

static BOOL can_open_process(DWORD access)
{
    return opened(OpenProcess(access, FALSE, target.dwProcessId));
}

static BOOL can_open_thread(DWORD access)
{
    return opened(OpenThread(access, FALSE, target.dwThreadId));
}

static void logon_sid_may_read_and_terminate(void)
{
    EXPECT(can_open_process(PROCESS_ALL_ACCESS) && can_open_thread(THREAD_ALL_ACCESS));
    become(restricted_token(0));
    EXPECT(can_open_process(PROCESS_VM_READ | PROCESS_TERMINATE));
    EXPECT_DENIED(can_open_process(PROCESS_VM_WRITE));
    become(restricted_token(WRITE_RESTRICTED));
    EXPECT(can_open_thread(THREAD_GET_CONTEXT));
    EXPECT_DENIED(can_open_process(PROCESS_DUP_HANDLE));
    EXPECT_DENIED(can_open_thread(THREAD_SET_CONTEXT));
    become(NULL);
}

static void lower_levels_may_only_execute(void)
{
    become(lowered_token(LOW));
    EXPECT(can_open_process(PROCESS_TERMINATE | PROCESS_QUERY_LIMITED_INFORMATION));
    EXPECT(can_open_thread(THREAD_QUERY_LIMITED_INFORMATION));
    EXPECT_DENIED(can_open_process(PROCESS_VM_READ));
    EXPECT_DENIED(can_open_process(PROCESS_VM_WRITE));
    EXPECT_DENIED(can_open_thread(THREAD_GET_CONTEXT));
    become(NULL);

    EXPECT(set_security(target.hProcess, LABEL_SECURITY_INFORMATION, "S:(ML;;NRNWNX;;;ME)"));
    EXPECT(set_security(target.hThread, LABEL_SECURITY_INFORMATION, "S:(ML;;NRNWNX;;;ME)"));
    EXPECT(can_open_process(PROCESS_TERMINATE));
    become(lowered_token(LOW));
    EXPECT_DENIED(can_open_process(PROCESS_TERMINATE));
    EXPECT_DENIED(can_open_thread(THREAD_QUERY_LIMITED_INFORMATION));
    become(NULL);
}

static void child_takes_its_tokens_default_dacl(void)
{
    HANDLE token = restricted_token(WRITE_RESTRICTED);

    set_default_dacl(token, "D:(A;;GA;;;BU)(A;;GA;;;" STRANGER ")");
    require(start_child((struct launch){.token = token}, &target), "start a child");
    become(token);
    EXPECT(can_open_process(PROCESS_VM_WRITE) && can_open_thread(THREAD_SET_CONTEXT));
    become(NULL);
    end_child(&target);
}

static DWORD level_when_started(const char *program)
{
    PROCESS_INFORMATION child;
    HANDLE token;

    require(start_child((struct launch){.program = program}, &child), "start a child");
    require(OpenProcessToken(child.hProcess, TOKEN_QUERY, &token), "open its token");
    end_child(&child);
    return token_level(token);
}

static void labelled_program_starts_lowered(void)
{
    require(CopyFileA(own_program(), "copy.exe", TRUE), "copy the program");
    EXPECT(level_when_started("copy.exe") == token_level(own_token()));
    EXPECT(SetFileSecurityA("copy.exe", LABEL_SECURITY_INFORMATION,
                            secured("S:(ML;;NW;;;LW)")->lpSecurityDescriptor));
    EXPECT(level_when_started("copy.exe") == LOW);
}

static BOOL prohibits_dynamic_code(DWORD64 asked)
{
    struct launch launch = {.attribute = PROC_THREAD_ATTRIBUTE_MITIGATION_POLICY,
                            .flags = CREATE_SUSPENDED,
                            .value = &asked,
                            .size = sizeof(asked)};
    ULONG policy[2] = {ProcessDynamicCodePolicy};
    PROCESS_INFORMATION child = {0};

    require(start_child(launch, &child) &&
                !NtQueryInformationProcess(child.hProcess, MITIGATION_CLASS, policy, sizeof(policy),
                                           NULL),
            "ask for a child's policy");
    end_child(&child);
    return (policy[1] & 1) != 0;
}

/* Whether a child keeps a pipe open that it was to inherit. */
static BOOL holds_pipe(SECURITY_ATTRIBUTES *thread_security)
{
    SECURITY_ATTRIBUTES inherited = {sizeof(inherited), NULL, TRUE};
    HANDLE reader;
    HANDLE writer;
    struct launch launch = {.attribute = PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                            .value = &writer,
                            .size = sizeof(writer),
                            .thread_security = thread_security};
    PROCESS_INFORMATION child;
    BOOL started;
    BOOL is_open = TRUE;

    require(CreatePipe(&reader, &writer, &inherited, 0), "make a pipe");
    started = start_child(launch, &child);
    CloseHandle(writer);
    for (int wait = 0; is_open && wait < (started ? 5 : 250); wait++) {
        Sleep(20);
        is_open = PeekNamedPipe(reader, NULL, 0, NULL, NULL, NULL);
    }
    if (started)
        end_child(&child);
    CloseHandle(reader);
    return is_open;
}

static void child_that_got_no_thread_holds_nothing(void)
{
    SECURITY_DESCRIPTOR of_no_revision = {0};
    SECURITY_ATTRIBUTES invalid = {sizeof(invalid), &of_no_revision, FALSE};

    EXPECT(holds_pipe(NULL));
    EXPECT(!holds_pipe(&invalid));
}

void run_tests(void)
{
    EXPECT(prohibits_dynamic_code(PROHIBIT_DYNAMIC_CODE) && !prohibits_dynamic_code(0));
    require(start_child((struct launch){0}, &target), "start a child");
    logon_sid_may_read_and_terminate();
    lower_levels_may_only_execute();
    end_child(&target);
    child_takes_its_tokens_default_dacl();
    labelled_program_starts_lowered();
    child_that_got_no_thread_holds_nothing();
}
