#include "win/state/state.h"

#include <stdlib.h>
#include <string.h>

#include "base/base.h"

enum { ATTEMPTS = 200, PAUSE_MS = 10, SCAFFOLD_DEPTH = 64 };

/* Its label comes with its creation, so it is never open and never mistaken for the user's. */
static bool is_placeholder(const descriptor *found)
{
    return found->label.level == MEDIUM_LEVEL && found->label.policy == MADE_BY_CORDON &&
           !found->label.flags;
}

/* A missing parent of a placeholder is made as an ordinary, writable folder. */
static bool is_scaffold(const descriptor *found)
{
    return found->label.level == SANDBOX_LEVEL && found->label.policy == MADE_BY_CORDON &&
           found->label.flags == INHERITABLE;
}

static HANDLE make(object_name name, bool is_last, DWORD access, DWORD share)
{
    sd_builder made;

    cordon_sd_empty(&made, is_last ? 0 : INHERITABLE);
    cordon_sd_label(&made, is_last ? MEDIUM_LEVEL : SANDBOX_LEVEL, MADE_BY_CORDON);
    return cordon_create_folder(name, access, share, &made.descriptor);
}

/* Another run may be making or removing the same folder just now. */
static HANDLE open_or_make(object_name name, bool is_last, bool expects_nothing, bool *made)
{
    DWORD access = is_last ? PIN_ACCESS : FILE_READ_ATTRIBUTES | FILE_TRAVERSE;

    *made = expects_nothing;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        HANDLE object = *made ? make(name, is_last, access, PIN_SHARING)
                              : cordon_open(name, access, PIN_SHARING);
        DWORD code = GetLastError();

        if (object)
            return object;
        if (code == ERROR_SHARING_VIOLATION || code == ERROR_DELETE_PENDING)
            Sleep(PAUSE_MS);
        else if (code == (*made ? ERROR_ALREADY_EXISTS : ERROR_FILE_NOT_FOUND))
            *made = !*made;
        else
            break;
        SetLastError(code);
    }
    return NULL;
}

cordon_status cordon_pin(arena *memory, HANDLE root, const restricted_path *guard, pin *held,
                         descriptor *found, cordon_error *error)
{
    const wchar_t *rest = cordon_wide(memory, cordon_path_below(guard->path, guard->root->path));
    bool made = false, reached = rest != NULL;

    while (reached && *rest) {
        HANDLE parent = held->handle;
        object_name name = {parent ? parent : root, rest, wcscspn(rest, L"\\")};
        bool is_last = !rest[name.length];

        rest += name.length + !is_last;
        held->handle =
            open_or_make(name, is_last, is_last && guard->found == FILE_IS_MISSING, &made);
        cordon_close(&parent);
        reached = held->handle && (made || cordon_inspect(held->handle, &held->facts));
        if (reached && !made && held->facts.is_link && !(is_last && guard->found == FILE_IS_LINK))
            return cordon_fail(error, CORDON_REFUSED,
                               "cannot protect %s: a link has just appeared in that path",
                               guard->path);
    }
    if (!reached || (!made && !cordon_read_descriptor(held->handle, found)))
        return cordon_fail_os(error, "protect", guard->path);
    held->is_placeholder = made || (is_placeholder(found) && cordon_folder_is_empty(held->handle));
    return CORDON_OK;
}

/* Fails with ERROR_SHARING_VIOLATION while a run pins it, and ERROR_DIR_NOT_EMPTY once in use. */
static bool remove_if_ours(object_name name, descriptor *scratch)
{
    HANDLE folder = cordon_open(name, DELETE | READ_CONTROL, SHARE_ALL);
    bool removed =
        folder && cordon_read_descriptor(folder, scratch) &&
        (is_placeholder(scratch) || is_scaffold(scratch) || cordon_failing(ERROR_DIR_NOT_EMPTY)) &&
        cordon_delete_on_close(folder);

    cordon_close(&folder);
    return removed;
}

void cordon_unpin(arena *memory, const restricted_path *guard, pin *held, descriptor *scratch)
{
    const char *path = guard->path;

    cordon_close(&held->handle);
    while (held->is_placeholder && !cordon_same_name(path, guard->root->path) &&
           remove_if_ours(cordon_name_of_path(memory, path), scratch))
        path = cordon_path_parent(memory, path);
    held->is_placeholder = false;
}

static bool clear(object_name name, descriptor *scratch, int depth)
{
    if (remove_if_ours(name, scratch))
        return true;
    if (GetLastError() != ERROR_DIR_NOT_EMPTY || !is_scaffold(scratch) || depth == SCAFFOLD_DEPTH)
        return false;

    HANDLE folder = cordon_open(name, FILE_LIST_DIRECTORY | SYNCHRONIZE, SHARE_ALL);
    listing *batch = malloc(sizeof(*batch));
    const FILE_ID_BOTH_DIR_INFO *entry;

    while (folder && batch && cordon_read_listing(folder, batch)) {
        while ((entry = cordon_next_entry(batch)) != NULL) {
            if ((entry->FileAttributes & FILE_ATTRIBUTE_DIRECTORY) && !cordon_entry_is_link(entry))
                clear(cordon_name_of_entry(folder, entry), scratch, depth + 1);
        }
    }
    free(batch);
    cordon_close(&folder);
    return remove_if_ours(name, scratch);
}

bool cordon_clear_placeholder(object_name name, const descriptor *found)
{
    if (!is_placeholder(found) && !is_scaffold(found))
        return false;

    descriptor *scratch = calloc(1, sizeof(*scratch));
    bool passed = scratch && clear(name, scratch, 0);

    passed |= is_placeholder(found) && GetLastError() == ERROR_SHARING_VIOLATION;
    free(scratch);
    return passed;
}
