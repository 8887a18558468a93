#include "win/state/state.h"

#include <inttypes.h>
#include <string.h>

#include "state/state.h"
#include "base/base.h"

/* Like a root for each of `grants`, but with no anchor, and nothing inherited from its parent. */
static HANDLE make_folder(acquisition *all, const char *path, mark_list grants)
{
    arena *memory = all->state->memory;
    workbench *bench = all->bench;
    scope anchors[2];
    marking how = {.unfinished = grants, .is_folder = true};
    sd_builder plain, native;

    for (size_t i = 0; i < grants.count; i++) {
        anchors[i] = (scope){how.anchors, grants.items[i]};
        how.anchors = &anchors[i];
    }
    if (!cordon_sd_private(&plain, FILE_ALL_ACCESS, INHERITABLE))
        return NULL;
    bench->own.control = plain.descriptor.Control;
    bench->own.dacl = plain.descriptor.Dacl;
    bench->own.label = no_label();
    if (!cordon_add_marks(&bench->own, &bench->own, &how, &bench->wanted))
        return NULL;

    object_name name = cordon_name_of_path(memory, path);
    void *marked = cordon_native_descriptor(&bench->wanted, &native);
    HANDLE folder = cordon_create_folder(name, PIN_ACCESS, PIN_SHARING, marked);
    if (!folder && GetLastError() == ERROR_PATH_NOT_FOUND &&
        cordon_make_folders(cordon_path_parent(memory, path)))
        folder = cordon_create_folder(name, PIN_ACCESS, PIN_SHARING, marked);
    return folder;
}

cordon_status cordon_make_temp(acquisition *all, mark run, const char **path, HANDLE *held,
                               cordon_error *error)
{
    /* A file keeps its descriptor when it moves from here into the workspace. */
    bool writes = all->plan->roots.count > 0;
    mark grants[] = {{ANCHOR_ROOT, run.key, 0},
                     {ANCHOR_ROOT, writes ? all->trees[0].who.key : 0, 0}};
    const char *temp = cordon_path_join(all->state->memory, cordon_state_path(all->state, "temp"),
                                        cordon_format(all->state->memory, "%" PRIx64, run.key));

    TRY(cordon_start_using(all->state, run.key, error));
    *held = make_folder(all, temp, (mark_list){grants, writes ? 2 : 1, 0});
    if (!*held)
        return cordon_fail_os(error, "make the temp folder", temp);
    *path = temp;
    return CORDON_OK;
}

cordon_status cordon_make_cache(acquisition *all, cordon_error *error)
{
    const char *cache = all->plan->cache;

    if (!cache)
        return CORDON_OK;

    mark grant = {ANCHOR_ROOT, cordon_hash(0, cache, strlen(cache)), 0};
    LIST_PUSH(all->state->memory, all->sids, ((mark){MARK_GRANT, grant.key, 0}));
    if (cordon_file_kind(cache) != FILE_IS_MISSING)
        return CORDON_OK;

    HANDLE folder = make_folder(all, cache, (mark_list){&grant, 1, 0});
    if (!folder && GetLastError() != ERROR_ALREADY_EXISTS)
        return cordon_fail_os(error, "make the cache", cache);
    cordon_close(&folder);
    return CORDON_OK;
}
