/* git fails on a tracked file that it cannot read, unless its index says not to look. */
#include "linux/host/host.h"

/* A read-only run's plan has had no reason to look. */
static git_layout find_repository(arena *memory, const char *folder)
{
    for (; folder[1]; folder = cordon_path_parent(memory, folder)) {
        const char *git_dir = cordon_path_join(memory, folder, ".git"), *unread = NULL;
        const char *pointer = cordon_git_pointer(memory, git_dir, "gitdir: ", &unread);

        if (pointer)
            git_dir = cordon_git_resolve(memory, folder, NULL, pointer).path;
        if (cordon_file_kind(git_dir) != FILE_IS_FOLDER)
            continue;
        pointer =
            cordon_git_pointer(memory, cordon_path_join(memory, git_dir, "commondir"), "", &unread);
        return (git_layout){folder, git_dir,
                            .common_dir =
                                pointer ? cordon_git_resolve(memory, git_dir, NULL, pointer).path
                                        : git_dir};
    }
    return (git_layout){0};
}

void cordon_add_index_patches(launch *start, run_plan *plan)
{
    arena *memory = &plan->memory;
    git_config config = {.memory = memory, .usage = &(git_usage){0}};
    git_layout layout = plan->git.workspace;

    if (!plan->roots.count && plan->restricted.count)
        layout = find_repository(memory, plan->workspace);

    git_index index = {.git_dir = layout.git_dir};
    for (size_t i = 0; layout.git_dir && layout.work_tree && i < plan->restricted.count; i++) {
        const restricted_path *entry = &plan->restricted.items[i];

        if (entry->kind == HIDE_THIS_RUN && entry->found != FILE_IS_MISSING &&
            cordon_path_within(entry->path, layout.work_tree) &&
            !cordon_same_name(entry->path, layout.work_tree))
            LIST_PUSH(memory, index.sought,
                      cordon_join(memory, cordon_path_below(entry->path, layout.work_tree), '\0',
                                  entry->found == FILE_IS_FOLDER ? "/" : ""));
    }
    if (!index.sought.count)
        return;
    cordon_git_parse_file(&config, cordon_path_join(memory, layout.common_dir, "config"));
    index.is_sha256 = cordon_git_is_sha256(&config);
    if (!cordon_git_read_index(memory, config.usage, &index))
        return;

    const char *path = cordon_path_join(memory, layout.git_dir, "index");
    for (size_t i = 0; i < index.found.count; i++)
        LIST_PUSH(memory, start->patches, ((index_patch){path, index.found.items[i]}));
    start->checksum_size = index.is_sha256 ? 32 : 20;
}
