/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The system calls that open keys. Each tells the server if its caller is no library of Wine's, and
 * so gets none of their allowances. Part of loader.c, whose table of system calls names these. */
#include "wine/ntsec_builtin.h"
#include "wine/ntsec_flags.h"

extern void *ntsec_system_caller(void) DECLSPEC_HIDDEN;

static ACCESS_MASK ntsec_access_for_caller(ACCESS_MASK access)
{
    MEMORY_BASIC_INFORMATION code;

    if (!NtQueryVirtualMemory(NtCurrentProcess(), ntsec_system_caller(), MemoryBasicInformation,
                              &code, sizeof(code), NULL) &&
        code.Type == MEM_IMAGE && ntsec_is_builtin(code.AllocationBase))
        return access;
    return access | NTSEC_KEY_FOR_PROGRAM;
}

#define NTSEC_LIST(...) __VA_ARGS__
#define NTSEC_KEY_CALL(name, parameters, arguments)                                                \
    static NTSTATUS WINAPI ntsec_##name(HANDLE *key, ACCESS_MASK access,                           \
                                        const OBJECT_ATTRIBUTES *path NTSEC_LIST parameters)       \
    {                                                                                              \
        return name(key, ntsec_access_for_caller(access), path NTSEC_LIST arguments);              \
    }

NTSEC_KEY_CALL(NtOpenKey, (), ())
NTSEC_KEY_CALL(NtOpenKeyEx, (, ULONG options), (, options))
NTSEC_KEY_CALL(NtOpenKeyTransacted, (, HANDLE transaction), (, transaction))
NTSEC_KEY_CALL(NtOpenKeyTransactedEx, (, ULONG options, HANDLE transaction),
               (, options, transaction))
NTSEC_KEY_CALL(NtCreateKey, (, ULONG index, const UNICODE_STRING *kind, ULONG options, ULONG *done),
               (, index, kind, options, done))
NTSEC_KEY_CALL(NtCreateKeyTransacted,
               (, ULONG index, const UNICODE_STRING *kind, ULONG options, HANDLE transaction,
                ULONG *done),
               (, index, kind, options, transaction, done))
