/* The command's view of the files: all read-only, then the roots, then the guards on top. */
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "linux/descriptor.h"
#include "linux/launch.h"
#include "linux/mounts.h"
#include "base/base.h"
#include "linux/placeholder.h"

const char *cordon_outermost_root(const run_plan *plan, const char *path)
{
    const char *outermost = NULL;

    for (size_t i = 0; i < plan->roots.count; i++)
        if (cordon_path_within(outermost ? outermost : path, plan->roots.items[i].path))
            outermost = plan->roots.items[i].path;
    return outermost;
}

void cordon_view_plan(launch *start, run_plan *plan)
{
    arena *memory = &plan->memory;

    for (size_t i = 0; i < plan->roots.count; i++) {
        carried_tree root = {.path = plan->roots.items[i].path, .writable = true};

        if (cordon_outermost_root(plan, root.path) == root.path)
            LIST_PUSH(memory, start->trees, root);
    }
    /* The sandbox has a /dev/shm of its own, which would cover these. */
    if (!plan->roots.count && cordon_path_within(plan->workspace, "/dev/shm"))
        LIST_PUSH(memory, start->trees, ((carried_tree){.path = plan->workspace}));
    if (cordon_path_within(plan->tools, "/dev/shm"))
        LIST_PUSH(memory, start->trees, ((carried_tree){.path = plan->tools, .is_state = true}));
    if (plan->cache)
        LIST_PUSH(memory, start->trees,
                  ((carried_tree){.path = plan->cache, .writable = true, .is_state = true}));
    start->needs_mount = cordon_alloc(memory, plan->restricted.count + 1);
}

/* All that follows runs in init. */

static int open_place(const char *path)
{
    return cordon_must(open_exactly(AT_FDCWD, path, O_PATH), "open", path);
}

/*
 * Nothing can rename or remove what is a mount point anywhere in the namespace. These mounts end up
 * underneath the root's copy, so the command meets no boundary that would fail its own renames.
 */
static bool pin(const carried_tree *root, const char *path)
{
    SCOPED int place = cordon_must(
        open_exactly(root->covered, cordon_path_below(path, root->path), O_PATH), "open", path);
    struct stat found;

    cordon_must(fstat(place, &found), "examine", path);
    errno = ELOOP;
    cordon_must(S_ISLNK(found.st_mode) ? -1 : 0, "protect what lies in", path);
    if (!cordon_must(mount_state(place, ""), "examine", path)) {
        SCOPED int copy = copy_tree(place, path);

        attach(copy, place, path);
    }
    return S_ISDIR(found.st_mode);
}

/* For a path in a root. Those roots come first, and no two of them overlap. */
static const carried_tree *tree_of(const launch *start, const char *path)
{
    const carried_tree *tree = start->trees.items;

    while (!cordon_path_within(path, tree->path))
        tree++;
    return tree;
}

/* Pins the folders between a root and `path`. False if `path` can never come to exist. */
static bool secure_way(const carried_tree *root, const char *path)
{
    char way[PATH_MAX];

    errno = ENAMETOOLONG;
    cordon_must(strlen(path) < sizeof(way) ? 0 : -1, "protect", path);
    for (const char *end = path + strlen(root->path); *end && (end = strchr(end + 1, '/'));) {
        *(char *)mempcpy(way, path, (size_t)(end - path)) = '\0';
        if (!cordon_placeholder_hold(way, false) || !pin(root, way))
            return false;
    }
    return true;
}

/* False if there is nothing to mount on, and never will be. */
static bool secure_guard(const launch *start, const restricted_path *guard)
{
    if (!guard->root)
        return true;

    const char *below = cordon_path_below(guard->path, guard->root->path);
    bool of_submodule = strchr(below, '/') && cordon_same_name(cordon_path_name(below), ".git");
    return secure_way(tree_of(start, guard->path), guard->path) &&
           cordon_placeholder_hold(guard->path, of_submodule);
}

static void secure_all(launch *start)
{
    const run_plan *plan = start->plan;

    for (size_t i = 0; i < plan->roots.count; i++) {
        const char *path = plan->roots.items[i].path;
        const carried_tree *root = tree_of(start, path);

        if (root->path != path && secure_way(root, path))
            pin(root, path);
    }
    for (size_t i = 0; i < plan->restricted.count; i++)
        start->needs_mount[i] = secure_guard(start, &plan->restricted.items[i]);
}

/* Makes the way to a tree in the sandbox's own /dev/shm. */
static void make_way(const char *path)
{
    char way[PATH_MAX];

    for (const char *end = path; *end && strlen(path) < sizeof(way);) {
        end = strchrnul(end + 1, '/');
        *(char *)mempcpy(way, path, (size_t)(end - path)) = '\0';
        (void)mkdir(way, 0555);
    }
}

static void attach_trees(const launch *start, bool is_state)
{
    for (size_t i = 0; i < start->trees.count; i++) {
        const carried_tree *tree = &start->trees.items[i];

        if (tree->is_state != is_state)
            continue;
        if (cordon_path_within(tree->path, "/dev"))
            make_way(tree->path);

        SCOPED int place = open_place(tree->path);
        attach(tree->mount, place, tree->path);
    }
}

/* What stands in for a guarded file, or NULL to show the file itself. */
static const char *cover_for(const launch *start, const restricted_path *guard,
                             const struct stat *found)
{
    if (S_ISFIFO(found->st_mode) && cordon_is_placeholder(found))
        return DANGLING_LINK;
    if (guard->kind != HIDE_THIS_RUN || S_ISLNK(found->st_mode))
        return NULL;
    /* Modes do not stop root. A device on a nodev mount does, and so does init's own folder. */
    if (!S_ISDIR(found->st_mode))
        return "/dev/null";
    return start->is_root ? "/proc/1/fdinfo" : HIDDEN_FOLDER;
}

static void mount_guard(const launch *start, const restricted_path *guard)
{
    SCOPED int place = open_exactly(AT_FDCWD, guard->path, O_PATH);
    struct stat found = {0};

    /* Outside the roots, the command can neither create a path nor open the way to it. */
    if (place < 0 && !guard->root && (errno == ENOENT || errno == ENOTDIR || errno == EACCES))
        return;
    cordon_must(place < 0 ? -1 : fstat(place, &found), "protect", guard->path);

    const char *cover_path = cover_for(start, guard, &found);
    SCOPED int cover = cover_path ? open_place(cover_path) : -1;
    SCOPED int copy = copy_tree(cover_path ? cover : place, guard->path);
    restrict_mounts(copy, MOUNT_ATTR_RDONLY | MOUNT_ATTR_NODEV, guard->path);
    attach(copy, place, guard->path);
}

static void mount_guards(const launch *start, bool hidden)
{
    for (size_t i = 0; i < start->plan->restricted.count; i++) {
        const restricted_path *guard = &start->plan->restricted.items[i];

        if (start->needs_mount[i] && (guard->kind == HIDE_THIS_RUN) == hidden)
            mount_guard(start, guard);
    }
}

int cordon_view_build(launch *start)
{
    SCOPED int everything = open_place("/");
    mode_t mask = umask(0);

    /* Private, or a disk that the host mounts later would arrive writable. */
    cordon_must_be_allowed(set_attributes(
        everything, (struct mount_attr){.attr_set = MOUNT_ATTR_NOSUID, .propagation = MS_PRIVATE}));
    for (size_t i = 0; i < start->trees.count; i++) {
        carried_tree *tree = &start->trees.items[i];

        tree->covered = cordon_must(open_exactly(AT_FDCWD, tree->path, O_PATH | O_DIRECTORY),
                                    "open", tree->path);
        tree->mount = copy_tree(tree->covered, tree->path);
        restrict_mounts(tree->mount, MOUNT_ATTR_NODEV | (tree->writable ? 0 : MOUNT_ATTR_RDONLY),
                        tree->path);
    }
    secure_all(start);

    restrict_mounts(everything, MOUNT_ATTR_RDONLY, "/");
    int original_input = cordon_streams_reopen();
    restrict_mounts(everything, MOUNT_ATTR_NODEV, "/");
    cordon_devices_mount(start);

    attach_trees(start, false);
    mount_guards(start, false);
    attach_trees(start, true);
    mount_guards(start, true);
    umask(mask);
    return original_input;
}

/* A guard goes with its file when that is deleted or renamed outside, as when an editor saves. */
bool cordon_view_repair(launch *start, bool may_create)
{
    mode_t mask = umask(0);
    bool is_whole = true;

    cordon_identity_assume(start, POWER_TO_MOUNT);
    for (size_t i = 0; i < start->plan->restricted.count; i++) {
        const restricted_path *guard = &start->plan->restricted.items[i];
        int state = start->needs_mount[i] ? mount_state(AT_FDCWD, guard->path) : 1;

        if (state == 1 || (state < 0 && errno != ENOENT))
            continue;
        /* A root that has moved took its guards along, and its old place is read-only. */
        if (guard->root && mount_state(AT_FDCWD, tree_of(start, guard->path)->path) != 1)
            continue;
        if (state < 0 && !guard->root)
            continue;
        if (state < 0 && !may_create)
            is_whole = false;
        else if (secure_guard(start, guard))
            mount_guard(start, guard);
    }
    cordon_identity_assume(start, POWER_OF_INIT);
    umask(mask);
    return is_whole;
}
