/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The default descriptors of named and anonymous pipes. */
#include "harness.h"

static BOOL can_connect(const char *sddl, DWORD access)
{
    char name[64];
    HANDLE server;
    BOOL connected;
    DWORD error;

    snprintf(name, sizeof(name), "\\\\.\\pipe\\rig-test-%lu", GetCurrentProcessId());
    server = CreateNamedPipeA(name, PIPE_ACCESS_DUPLEX, 0, 1, 0, 0, 0, secured(sddl));
    require(server != INVALID_HANDLE_VALUE, "make a pipe");
    connected = opened(CreateFileA(name, access, 0, NULL, OPEN_EXISTING, 0, NULL));
    error = GetLastError();
    CloseHandle(server);
    SetLastError(error);
    return connected;
}

static BOOL can_make_anonymous_pipe(void)
{
    HANDLE read_end;
    HANDLE write_end;

    return CreatePipe(&read_end, &write_end, NULL, 0) && opened(read_end) && opened(write_end);
}

void run_tests(void)
{
    HANDLE token = restricted_token(WRITE_RESTRICTED);
    char for_the_user[128]; /* as MSYS makes its signal pipe */

    snprintf(for_the_user, sizeof(for_the_user), "D:(A;;GA;;;%s)(A;;GA;;;BA)(A;;GA;;;SY)",
             own_user());
    EXPECT(can_connect(for_the_user, GENERIC_WRITE));
    EXPECT(can_connect(NULL, GENERIC_WRITE) && can_make_anonymous_pipe());
    become(lowered_token(LOW));
    EXPECT(can_connect(NULL, GENERIC_WRITE) && can_make_anonymous_pipe());

    become(token);
    EXPECT_DENIED(can_make_anonymous_pipe());
    set_default_dacl(token, "D:(A;;GA;;;BU)(A;;GA;;;" STRANGER ")");
    become(token);
    EXPECT(can_make_anonymous_pipe());
    EXPECT(can_connect(NULL, GENERIC_READ) && can_connect("D:(A;;FA;;;WD)", GENERIC_WRITE));
    EXPECT_DENIED(can_connect(NULL, GENERIC_WRITE));
    EXPECT_DENIED(can_connect(for_the_user, GENERIC_WRITE));
}
