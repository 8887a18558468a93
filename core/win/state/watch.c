#include <stdlib.h>
#include <string.h>

#include "base/base.h"
#include "win/state/state.h"

/* Windows keeps this much between calls. Past it, or past the rounds, the root is listed instead.
 */
enum { BUFFER_SIZE = 256 * 1024, ROUND_LIMIT = 32 };

static void ask(watch *eyes)
{
    eyes->pending =
        eyes->buffer && eyes->call.hEvent &&
        ReadDirectoryChangesW(eyes->root, eyes->buffer, BUFFER_SIZE, TRUE,
                              FILE_NOTIFY_CHANGE_FILE_NAME | FILE_NOTIFY_CHANGE_DIR_NAME, NULL,
                              &eyes->call, NULL);
}

void cordon_watch_start(watch *eyes, HANDLE root)
{
    *eyes = (watch){.root = root, .buffer = malloc(BUFFER_SIZE)};
    eyes->call.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL);
    ask(eyes);
}

static void add_names(const watch *eyes, arena *memory, const char *root, text_list *paths)
{
    for (const char *at = eyes->buffer; at;) {
        const FILE_NOTIFY_INFORMATION *change = (const FILE_NOTIFY_INFORMATION *)at;

        if (change->Action == FILE_ACTION_ADDED || change->Action == FILE_ACTION_RENAMED_NEW_NAME)
            LIST_PUSH(memory, *paths,
                      cordon_path_join(memory, root,
                                       cordon_narrow(memory, change->FileName,
                                                     change->FileNameLength / sizeof(wchar_t))));
        at = change->NextEntryOffset ? at + change->NextEntryOffset : NULL;
    }
}

/* False if changes were lost. */
static bool collect(watch *eyes, arena *memory, const char *root, text_list *paths)
{
    for (int round = 1; eyes->pending; round++) {
        DWORD size = 0;
        /* Cancelling, unlike polling, tells "no more" from a result that is still on its way. */
        bool cancelled = CancelIoEx(eyes->root, &eyes->call);

        if (!GetOverlappedResult(eyes->root, &eyes->call, &size, TRUE))
            return cancelled && GetLastError() == ERROR_OPERATION_ABORTED;
        if (!size || round == ROUND_LIMIT)
            return false;
        add_names(eyes, memory, root, paths);
        ask(eyes);
    }
    return false;
}

text_list cordon_watch_end(watch *eyes, arena *memory, const char *root)
{
    text_list added = {0}, programs = {0};
    const char *listed = NULL;

    if (!eyes->root)
        return programs;
    if (!collect(eyes, memory, root, &added))
        LIST_PUSH(memory, added, root);
    cordon_close(&eyes->call.hEvent);
    free(eyes->buffer);
    *eyes = (watch){0};

    /* A folder that is moved in shows as one name. */
    cordon_sort_paths(&added);
    for (size_t i = 0; i < added.count; i++) {
        const char *path = added.items[i];

        if (listed && cordon_path_within(path, listed))
            continue;

        const wchar_t *name = cordon_wide(memory, cordon_path_name(path));
        file_kind kind = cordon_file_kind(path);
        if (kind == FILE_IS_FOLDER)
            cordon_find_programs(memory, listed = path, &programs);
        else if (kind == FILE_IS_OTHER && name && cordon_is_program(name, wcslen(name)))
            LIST_PUSH(memory, programs, path);
    }
    return programs;
}
