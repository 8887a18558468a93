/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Listing many entries of an object directory at once, as MSYS finds its processes. Part of
 * sync.c. */

struct ntsec_entry {
    DIRECTORY_BASIC_INFORMATION info[2];
    WCHAR text[1024];
};

static void ntsec_move_string(UNICODE_STRING *string, char **end)
{
    *end -= string->MaximumLength;
    string->Buffer = memcpy(*end, string->Buffer, string->MaximumLength);
}

/* Entries fill the buffer from its start, with an empty one last, and their names from its end. */
static NTSTATUS ntsec_list_directory(HANDLE directory, DIRECTORY_BASIC_INFORMATION *buffer,
                                     ULONG size, ULONG index, ULONG *context, ULONG *used)
{
    char *names = (char *)buffer + (size & ~1U);
    struct ntsec_entry entry;
    ULONG next = index;
    ULONG count = 0;
    NTSTATUS status;

    if (size < sizeof(*buffer))
        return STATUS_BUFFER_TOO_SMALL;
    while (!(status = NtQueryDirectoryObject(directory, entry.info, sizeof(entry), TRUE, FALSE,
                                             &next, NULL))) {
        if (names - (char *)&buffer[count + 2] <
            entry.info->ObjectName.MaximumLength + entry.info->ObjectTypeName.MaximumLength) {
            status = STATUS_MORE_ENTRIES;
            break;
        }
        ntsec_move_string(&entry.info->ObjectName, &names);
        ntsec_move_string(&entry.info->ObjectTypeName, &names);
        buffer[count++] = *entry.info;
    }
    memset(&buffer[count], 0, sizeof(*buffer));
    *context = index + count;
    if (used)
        *used = size;
    return count && status == STATUS_NO_MORE_ENTRIES ? STATUS_SUCCESS : status;
}
