/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The exported functions that open keys. Each tells the server if its caller is no library of
 * Wine's, and so gets none of their allowances. Part of registry.c. */
#include "wine/ntsec_flags.h"

static REGSAM ntsec_access_for(void *caller, REGSAM access)
{
    static const char signature[] = "Wine builtin DLL";
    IMAGE_DOS_HEADER *module = NULL;

    RtlPcToFileHeader(caller, (void **)&module);
    if (module && !memcmp(module + 1, signature, sizeof(signature)))
        return access;
    return access | NTSEC_KEY_FOR_PROGRAM;
}

#define NTSEC_DEFINE_KEY_FUNCTIONS(suffix, Name, Kind)                                             \
    LSTATUS WINAPI ntsec_RegOpenKeyEx##suffix(HKEY parent, Name name, DWORD options,               \
                                              REGSAM access, HKEY *key)                            \
    {                                                                                              \
        return RegOpenKeyEx##suffix(parent, name, options,                                         \
                                    ntsec_access_for(__builtin_return_address(0), access), key);   \
    }                                                                                              \
    LSTATUS WINAPI ntsec_RegCreateKeyEx##suffix(                                                   \
        HKEY parent, Name name, DWORD reserved, Kind kind, DWORD options, REGSAM access,           \
        SECURITY_ATTRIBUTES *security, HKEY *key, DWORD *disposition)                              \
    {                                                                                              \
        return RegCreateKeyEx##suffix(parent, name, reserved, kind, options,                       \
                                      ntsec_access_for(__builtin_return_address(0), access),       \
                                      security, key, disposition);                                 \
    }

NTSEC_DEFINE_KEY_FUNCTIONS(A, LPCSTR, LPSTR)
NTSEC_DEFINE_KEY_FUNCTIONS(W, LPCWSTR, LPWSTR)
