/* Finds what git would run code from. Every file read here is untrusted, and lies in a root. */
#include <string.h>

#include "base/base.h"
#include "git/git.h"
#include "policy/policy.h"

enum { FILE_LIMIT = 4 << 20, PATH_LIMIT = 4096, SUBMODULE_LIMIT = 2000 };

typedef struct repository_search {
    run_plan *plan;
    arena *memory;
    text_list worktrees; /* the root, then each submodule as it is found */
    size_t named;        /* how many paths the files have named, usable or not */
    cordon_error *error;
} repository_search;

static bool in_roots(const repository_search *search, const resolved_path *place, file_kind kind)
{
    return place->kind == kind && cordon_plan_root_of(search->plan, place->path);
}

static resolved_path follow(repository_search *search, const char *folder, const char *text)
{
    const char *path =
        strlen(text) <= PATH_LIMIT ? cordon_absolute(search->memory, folder, text) : NULL;

    if (!path)
        return (resolved_path){"", FILE_IS_UNKNOWN, NULL, {0}};
    return cordon_resolve(search->memory, path, folder);
}

/* Gives "" for what is no file in a root. One that cannot be read might hide a pointer. */
static cordon_status read_text(repository_search *search, resolved_path file, const char **text)
{
    size_t size;

    *text = "";
    if (!in_roots(search, &file, FILE_IS_OTHER) || cordon_file_size(file.path) < 0)
        return CORDON_OK;

    const char *read = cordon_read_file(search->memory, file.path, FILE_LIMIT + 1, &size);
    if (!read)
        return cordon_fail_os(search->error, "look for git folders to protect in", file.path);
    if (size > FILE_LIMIT)
        return cordon_fail(search->error, CORDON_REFUSED,
                           "%s is over %d MB, too large to search for git folders to protect",
                           file.path, FILE_LIMIT >> 20);
    *text = read;
    return CORDON_OK;
}

static cordon_status read_config(repository_search *search, const char *folder, const char *name,
                                 const char *section, const char *key, git_entries *entries)
{
    const char *text;

    TRY(read_text(search, follow(search, folder, name), &text));
    *entries = cordon_git_config(search->memory, text, section, key);
    search->named += entries->count;
    if (search->named > (size_t)3 * SUBMODULE_LIMIT || entries->count > SUBMODULE_LIMIT)
        return cordon_fail(search->error, CORDON_REFUSED, "%s has over %d submodules to protect",
                           search->worktrees.items[0], SUBMODULE_LIMIT);
    return CORDON_OK;
}

/* Guards what the pointer in `file` names, which `*target` becomes. */
static cordon_status guard_pointer(repository_search *search, const char *folder,
                                   resolved_path file, const char *prefix, resolved_path *target)
{
    const char *text;

    TRY(read_text(search, file, &text));
    text = cordon_git_pointer(search->memory, text, prefix);
    if (!text)
        return CORDON_OK;
    *target = follow(search, folder, text);
    if (*target->path)
        cordon_guard(search->plan, target,
                     (restricted_path){.rule = "a .git file points to it",
                                       .origin = file.path,
                                       .kind = PROTECT_ALWAYS});
    return CORDON_OK;
}

static void add_submodule(repository_search *search, const char *folder, const char *text)
{
    const restricted_path like = {
        .rule = "a submodule's .git would lie in it", .origin = "default", .kind = PROTECT_ALWAYS};
    resolved_path place = follow(search, folder, text);
    text_list names = {0};

    if (!*text || !cordon_plan_root_of(search->plan, place.path))
        return;
    for (size_t i = 0; i < search->worktrees.count; i++) {
        if (cordon_same_name(search->worktrees.items[i], place.path))
            return;
    }
    /* `git status` dies on an empty `.git` in a submodule that is not checked out. */
    if (place.kind != FILE_IS_FOLDER ||
        (cordon_list_folder(search->memory, place.path, 1, &names) && !names.count)) {
        cordon_guard(search->plan, &place, like);
        return;
    }
    cordon_guard_links(search->plan, &place, like);
    LIST_PUSH(search->memory, search->worktrees, place.path);
}

/* One run can take a submodule out of .gitmodules, but not out of git's own records. */
static cordon_status add_recorded_submodules(repository_search *search, const char *git_folder)
{
    const char *modules = cordon_path_join(search->memory, git_folder, "modules");
    git_entries names, places;

    if (cordon_file_kind(modules) != FILE_IS_FOLDER)
        return CORDON_OK;
    TRY(read_config(search, git_folder, "config", "submodule", "url", &names));
    for (size_t i = 0; i < names.count; i++) {
        resolved_path module = follow(search, modules, names.items[i].subsection);

        if (!in_roots(search, &module, FILE_IS_FOLDER))
            continue;
        TRY(read_config(search, module.path, "config", "core", "worktree", &places));
        if (places.count)
            add_submodule(search, module.path, places.items[places.count - 1].value);
    }
    return CORDON_OK;
}

static cordon_status guard_worktree(repository_search *search, const char *worktree,
                                    const char *rule)
{
    resolved_path git = cordon_guard_name(
        search->plan, worktree, ".git",
        (restricted_path){.rule = rule, .origin = "default", .kind = PROTECT_ALWAYS});
    resolved_path common;
    git_entries paths;

    TRY(guard_pointer(search, worktree, git, "gitdir: ", &git));
    if (in_roots(search, &git, FILE_IS_FOLDER)) {
        TRY(guard_pointer(search, git.path, follow(search, git.path, "commondir"), "", &common));
        TRY(add_recorded_submodules(search, git.path));
    }
    TRY(read_config(search, worktree, ".gitmodules", "submodule", "path", &paths));
    for (size_t i = 0; i < paths.count; i++)
        add_submodule(search, worktree, paths.items[i].value);
    return CORDON_OK;
}

cordon_status cordon_guard_repository(run_plan *plan, const plan_root *root, cordon_error *error)
{
    repository_search search = {plan, &plan->memory, {0}, 0, error};

    LIST_PUSH(search.memory, search.worktrees, root->path);
    for (size_t i = 0; i < search.worktrees.count; i++)
        TRY(guard_worktree(&search, search.worktrees.items[i],
                           i ? "a submodule's .git" : "a protected name at the top of a root"));
    return cordon_check_memory(search.memory, error);
}
