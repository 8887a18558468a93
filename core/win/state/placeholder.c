/* Pinning a restricted path, with a placeholder if it is missing. */
#include "win/state/state.h"

#include <string.h>

enum { ATTEMPTS = 200, PAUSE_MS = 10 };

/* Its label comes with its creation, so it is never open and never mistaken for the user's. */
static HANDLE make(object_name name, file_kind kind, label made, DWORD access)
{
    sd_builder labelled;

    cordon_sd_empty(&labelled, made.flags);
    cordon_sd_label(&labelled, made.level, made.policy);
    return cordon_create(name, kind, access, PIN_SHARING, &labelled.descriptor);
}

/*
 * `last` is NULL for a parent, which is made as an ordinary, writable folder. Another run may be
 * making or removing the same name just now.
 */
static HANDLE open_or_make(object_name name, const restricted_path *last, bool *made)
{
    DWORD access = last ? PIN_ACCESS : FILE_READ_ATTRIBUTES | FILE_TRAVERSE;
    file_kind kind = last && last->is_file ? FILE_IS_OTHER : FILE_IS_FOLDER;
    label wanted = last ? cordon_placeholder_label : cordon_placeholder_parent_label;

    *made = last && last->found == FILE_IS_MISSING;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        HANDLE object =
            *made ? make(name, kind, wanted, access) : cordon_open(name, access, PIN_SHARING);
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

cordon_status cordon_pin(const restricted_path *restricted, const pin *top, pin *held,
                         descriptor *scratch, cordon_error *error)
{
    arena memory = {0};
    const wchar_t *rest = cordon_wide(&memory, cordon_path_below(restricted->path, top->path));
    bool made = false, reached = rest != NULL, met_link = false;

    *held = (pin){.path = restricted->path};
    while (reached && !met_link && *rest) {
        HANDLE parent = held->handle;
        object_name name = {parent ? parent : top->handle, rest, wcscspn(rest, L"\\")};
        bool is_last = !rest[name.length];

        rest += name.length + !is_last;
        held->handle = open_or_make(name, is_last ? restricted : NULL, &made);
        held->is_placeholder = made && is_last;
        cordon_close(&parent);
        /* Only a hidden placeholder needs more marks, and so its file ID. */
        reached = held->handle && ((made && restricted->kind != HIDE_THIS_RUN) ||
                                   cordon_inspect(held->handle, &held->info));
        met_link = !made && held->info.is_link && !(is_last && restricted->found == FILE_IS_LINK);
    }
    cordon_arena_free(&memory);
    if (met_link)
        return cordon_fail(error, CORDON_REFUSED,
                           "cannot protect %s: a link has just appeared in that path", held->path);
    if (!reached || (!made && !cordon_read_descriptor(held->handle, scratch)))
        return cordon_fail_os(error, restricted->kind == HIDE_THIS_RUN ? "hide" : "protect",
                              held->path);
    held->is_placeholder = made || cordon_is_placeholder(held->handle, &held->info, scratch);
    return CORDON_OK;
}

/* Fails while another run pins it, and once the user has put something in it. */
static bool remove_if_ours(object_name name, descriptor *scratch)
{
    HANDLE object = cordon_open(name, DELETE | READ_CONTROL | FILE_READ_ATTRIBUTES, SHARE_ALL);
    object_info info;
    bool removed = object && cordon_inspect(object, &info) &&
                   cordon_read_descriptor(object, scratch) &&
                   (cordon_same_label(scratch->label, cordon_placeholder_parent_label) ||
                    cordon_is_placeholder(object, &info, scratch)) &&
                   cordon_delete_on_close(object);

    cordon_close(&object);
    return removed;
}

void cordon_unpin(pin *held, const pin *top, descriptor *scratch)
{
    arena memory = {0};
    const char *path = held->path;

    cordon_close(&held->handle);
    while (held->is_placeholder && scratch && !cordon_same_name(path, top->path) &&
           remove_if_ours(cordon_name_of_path(&memory, path), scratch))
        path = cordon_path_parent(&memory, path);
    cordon_arena_free(&memory);
}
