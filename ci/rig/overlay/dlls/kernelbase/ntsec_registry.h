/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Tells the server when a key is opened because a program called a registry function, so that it
 * gets none of the allowances of Wine's libraries. Part of registry.c. */
#include "wine/ntsec_builtin.h"
#include "wine/ntsec_flags.h"

/* No registry function opens its key from further down than this. */
#define NTSEC_REGISTRY_DEPTH 8

static const char *ntsec_export_name(char *image, DWORD address)
{
    ULONG size;
    const IMAGE_EXPORT_DIRECTORY *exports =
        RtlImageDirectoryEntryToData((HMODULE)image, TRUE, IMAGE_DIRECTORY_ENTRY_EXPORT, &size);

    for (DWORD i = 0; exports && i < exports->NumberOfNames; i++) {
        WORD ordinal = ((WORD *)(image + exports->AddressOfNameOrdinals))[i];

        if (((DWORD *)(image + exports->AddressOfFunctions))[ordinal] == address)
            return image + ((DWORD *)(image + exports->AddressOfNames))[i];
    }
    return NULL;
}

static BOOL ntsec_is_registry_function(char *image, const RUNTIME_FUNCTION *function)
{
    static const char *const starts[] = {"Reg",         "SHReg",         "SHSetValue",
                                         "SHDeleteKey", "SHDeleteValue", "SHCopyKey"};
    const char *name = ntsec_export_name(image, function->BeginAddress);
    void *here = NULL;

    /* The compiler splits some of this file's functions, and the export jumps to its second part.
     */
    if (!name)
        return RtlPcToFileHeader(ntsec_export_name, &here) == image;
    for (size_t i = 0; i < ARRAY_SIZE(starts); i++) {
        size_t length = strlen(starts[i]);

        /* A capital follows, as it does not in RegisterClass. */
        if (!strncmp(name, starts[i], length) && name[length] < 'a')
            return TRUE;
    }
    return FALSE;
}

/* Unwinds to the function through which the program entered Wine's libraries. */
static ACCESS_MASK ntsec_access_for_caller(ACCESS_MASK access)
{
    RUNTIME_FUNCTION *entered = NULL;
    ULONG64 image = 0, frame;
    CONTEXT context;
    void *module, *data;

    RtlCaptureContext(&context);
    for (int depth = 0; depth < NTSEC_REGISTRY_DEPTH; depth++) {
        if (!ntsec_is_builtin(RtlPcToFileHeader((void *)context.Rip, &module)))
            return entered && ntsec_is_registry_function((char *)image, entered)
                       ? access | NTSEC_KEY_FOR_PROGRAM
                       : access;
        entered = RtlLookupFunctionEntry(context.Rip, &image, NULL);
        if (!entered)
            break;
        RtlVirtualUnwind(UNW_FLAG_NHANDLER, image, context.Rip, entered, &context, &data, &frame,
                         NULL);
        if (!context.Rip)
            break;
    }
    return access;
}

#define NtCreateKey(key, access, ...) NtCreateKey(key, ntsec_access_for_caller(access), __VA_ARGS__)
#define NtOpenKeyEx(key, access, ...) NtOpenKeyEx(key, ntsec_access_for_caller(access), __VA_ARGS__)
