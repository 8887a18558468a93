/* Removing a tree that a sandboxed command made, links, read-only files and odd ACLs included. */
#include <stdlib.h>

#include "win/acl/acl.h"
#include "base/base.h"

/* Each level takes a little stack, and a command can nest folders without end. */
enum { DEPTH_LIMIT = 2000 };

/* Its owner may always rewrite a DACL that shuts everyone out. */
static bool open_up(object_name name)
{
    HANDLE object = cordon_open(name, WRITE_DAC, SHARE_ALL);
    sd_builder mine;
    bool opened = object && cordon_sd_private(&mine, FILE_ALL_ACCESS, 0) &&
                  SetKernelObjectSecurity(object, DACL_SECURITY_INFORMATION, &mine.descriptor);

    cordon_close(&object);
    return opened || cordon_failing(ERROR_ACCESS_DENIED);
}

static bool remove_object(object_name name, int depth);

static bool remove_contents(HANDLE object, int depth)
{
    HANDLE folder = cordon_open_listing(object);
    listing *batch = malloc(sizeof(*batch));
    const FILE_ID_BOTH_DIR_INFO *entry;
    bool removed = folder && batch && (depth < DEPTH_LIMIT || cordon_failing(ERROR_DIR_NOT_EMPTY));

    while (removed && cordon_read_listing(folder, batch)) {
        while ((entry = cordon_next_entry(batch)) != NULL)
            removed &= remove_object(cordon_name_of_entry(folder, entry), depth + 1);
    }
    cordon_close(&folder);
    free(batch);
    return removed;
}

static bool remove_once(object_name name, int depth)
{
    FILE_BASIC_INFO plain = {.FileAttributes = FILE_ATTRIBUTE_NORMAL};
    HANDLE object = cordon_open(name, DELETE | FILE_READ_ATTRIBUTES, SHARE_ALL);
    object_facts facts;

    if (!object)
        return cordon_is_gone(GetLastError());

    bool removed = cordon_inspect(object, &facts) &&
                   (!facts.is_folder || facts.is_link || remove_contents(object, depth));
    if (removed && !cordon_delete_on_close(object)) {
        HANDLE again = cordon_open(name, FILE_WRITE_ATTRIBUTES, SHARE_ALL);

        removed = again &&
                  SetFileInformationByHandle(again, FileBasicInfo, &plain, sizeof(plain)) &&
                  cordon_delete_on_close(object);
        cordon_close(&again);
    }
    cordon_close(&object);
    return removed;
}

static bool remove_object(object_name name, int depth)
{
    if (remove_once(name, depth))
        return true;
    if (GetLastError() == ERROR_ACCESS_DENIED && open_up(name) && remove_once(name, depth))
        return true;
    /* One more try for each parent as well would take exponential time. */
    return depth && GetLastError() == ERROR_ACCESS_DENIED ? cordon_failing(ERROR_DIR_NOT_EMPTY)
                                                          : false;
}

bool cordon_remove(const char *path)
{
    arena memory = {0};
    object_name name = cordon_name_of_path(&memory, path);
    bool removed = name.length ? remove_object(name, 0) : cordon_failing(ERROR_INVALID_NAME);

    cordon_arena_free(&memory);
    return removed;
}

bool cordon_force_rename(const char *from, const char *to)
{
    arena memory = {0};
    bool renamed = cordon_rename(from, to) ||
                   (GetLastError() == ERROR_ACCESS_DENIED &&
                    open_up(cordon_name_of_path(&memory, from)) && cordon_rename(from, to));

    cordon_arena_free(&memory);
    return renamed;
}
