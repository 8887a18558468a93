/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What creating and querying a process need in order to act as on Windows. Part of process.c. */
#include "wine/ntsec_flags.h"

#define NTSEC_MITIGATION_CLASS 52 /* ProcessMitigationPolicy */

/* `policy` is a kind of policy, then its flags. Only the ban on dynamic code is ever reported. */
static NTSTATUS ntsec_query_mitigation(HANDLE process, ULONG *policy, ULONG size)
{
    RTL_USER_PROCESS_PARAMETERS *parameters = NULL;
    PROCESS_BASIC_INFORMATION basic;
    ULONG flags = 0;
    NTSTATUS status;

    if (size != 2 * sizeof(*policy))
        return STATUS_INFO_LENGTH_MISMATCH;
    status =
        NtQueryInformationProcess(process, ProcessBasicInformation, &basic, sizeof(basic), NULL);
    if (!status)
        status = NtReadVirtualMemory(process, &basic.PebBaseAddress->ProcessParameters, &parameters,
                                     sizeof(void *), NULL);
    if (!status)
        status = NtReadVirtualMemory(process, &parameters->dwFlags, &flags, sizeof(flags), NULL);
    policy[1] = policy[0] == ProcessDynamicCodePolicy && (flags & NTSEC_NO_DYNAMIC_CODE);
    return status;
}

static BOOL ntsec_is_desktop_process(const RTL_USER_PROCESS_PARAMETERS *parameters)
{
    static const WCHAR ending[] = u"explorer.exe\" /desktop";
    const UNICODE_STRING *line = &parameters->CommandLine;
    const size_t size = sizeof(ending) - sizeof(WCHAR);

    return line->Length >= size &&
           !memcmp((char *)line->Buffer + line->Length - size, ending, size);
}
