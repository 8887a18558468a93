/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What the rig's tests share. Each program runs in an empty folder, and prints one line, "ok" or
 * "FAILED", for each expectation. Each refusal stands beside a control that succeeds. */
#pragma once

#include <windows.h>
#include <aclapi.h>
#include <sddl.h>
#include <stdio.h>
#include <string.h>

#define LOW SECURITY_MANDATORY_LOW_RID
#define MEDIUM SECURITY_MANDATORY_MEDIUM_RID
#define SHARE_ALL (FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE)
#define STRANGER "S-1-5-21-1-2-3-4" /* no account's SID */
#define INVALID_LABEL 1299          /* ERROR_INVALID_LABEL, which MinGW lacks */

#define EXPECT(condition) report((condition) != 0, __FILE__, __LINE__, #condition)
/* `call` must fail, and for this reason. */
#define EXPECT_ERROR(call, error) EXPECT(!(call) && GetLastError() == (error))
#define EXPECT_DENIED(call) EXPECT_ERROR(call, ERROR_ACCESS_DENIED)

/* Each test file defines this. */
void run_tests(void);

void report(int passed, const char *file, int line, const char *text);
/* For set-up: ends the program unless `worked`. */
void require(int worked, const char *step);

HANDLE own_token(void);
/* The user's SID, as text. */
const char *own_user(void);
DWORD token_level(HANDLE token);
BOOL is_elevated(void);
HANDLE lowered_token(DWORD level);
/* Restricted to Everyone, the logon SID and STRANGER. */
HANDLE restricted_token(DWORD flags);
void set_default_dacl(HANDLE token, const char *sddl);
void become(HANDLE token);

SECURITY_ATTRIBUTES *secured(const char *sddl);
BOOL set_security(HANDLE object, SECURITY_INFORMATION parts, const char *sddl);
/* Whether the SDDL of those parts of `path` contains `text`. */
BOOL security_has(const char *path, SECURITY_INFORMATION parts, const char *text);

void make_file(const char *path, const char *sddl);
void make_folder(const char *path, const char *sddl);
/* Opens a file or a folder. Gives NULL on failure. */
HANDLE open_path(const char *path, DWORD access, DWORD sharing, DWORD flags);
BOOL can_open(const char *path, DWORD access);
BOOL exists(const char *path);
/* Closes `handle`, and says whether there was one. */
BOOL opened(HANDLE handle);

/* How to start a copy of the test that only waits. All-zero is an ordinary start. */
struct launch {
    const char *program;
    HANDLE token;
    DWORD flags;
    DWORD_PTR attribute;
    void *value;
    size_t size;
    SECURITY_ATTRIBUTES *thread_security;
};

BOOL start_child(struct launch launch, PROCESS_INFORMATION *child);
void end_child(PROCESS_INFORMATION *child);
const char *own_program(void);
