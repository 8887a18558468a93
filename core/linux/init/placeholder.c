/* Makes placeholders, holds their locks, and follows them when they move. */
#include <sys/file.h>

#include "linux/init/init.h"

enum { MOST_ATTEMPTS = 5000 };

static bool stop_at_once(void *context, const char *name)
{
    (void)context, (void)name;
    return false;
}

static int create(int parent, const char *name, placeholder_kind kind)
{
    const struct timespec stamp[] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = PLACEHOLDER_TIME}};
    mode_t type = kind == PLACEHOLDER_PIPE ? S_IFIFO : S_IFREG;
    struct stat found;

    /* Some disks have no named pipes. */
    if ((kind == PLACEHOLDER_FOLDER || mknodat(parent, name, type | PLACEHOLDER_MODE, 0) != 0) &&
        mkdirat(parent, name, PLACEHOLDER_MODE) != 0)
        return errno == EEXIST ? 0 : -1;
    if (fstatat(parent, name, &found, AT_SYMLINK_NOFOLLOW) != 0 || cordon_is_placeholder(&found))
        return 0;

    /* A default ACL has trimmed the mode, or the disk keeps none. */
    SCOPED int made = cordon_placeholder_open(parent, name);
    (void)fchmod(made, (found.st_mode & S_ISGID) | PLACEHOLDER_MODE);
    if (fstat(made, &found) == 0 && !cordon_is_placeholder(&found))
        (void)futimens(made, stamp);
    return 0;
}

/* After a failure to create something in it. An owner could change the folder's mode. */
static bool is_closed_to_command(int folder)
{
    struct stat found;

    return errno == EROFS ||
           (errno == EACCES && fstat(folder, &found) == 0 && found.st_uid != geteuid());
}

/* False if it is worth trying again. */
static bool try_lock(path_rule *rule, int parent, const char *name, const struct stat *seen)
{
    struct stat found;

    if (!S_ISDIR(seen->st_mode) && !cordon_is_placeholder(seen))
        return true;

    int file = cordon_placeholder_open(parent, name);
    if (file < 0)
        return errno == EACCES && !cordon_is_placeholder(seen);
    /* An empty folder may be a placeholder that is about to get its mode. */
    bool is_wanted = cordon_is_placeholder(seen) || cordon_each_name(file, stop_at_once, NULL);
    bool is_locked = is_wanted && flock(file, LOCK_SH | LOCK_NB) == 0;
    bool is_there = cordon_is_still_named(parent, name, file, &found);
    if (is_there && is_locked) {
        close_descriptor(&rule->lock);
        rule->lock = file;
        rule->journaled = cordon_hash(0, rule->path, strlen(rule->path));
        return true;
    }
    close(file);
    if (is_there && cordon_is_placeholder(&found))
        cordon_sleep(1); /* another run is removing it */
    return is_there && !cordon_is_placeholder(&found);
}

bool cordon_placeholder_hold(path_rule *rule, int root, const char *below)
{
    SCOPED int parent = cordon_or_exit(open_parent(root, below), "open the folder of", rule->path);
    const char *name = cordon_path_name(below);
    struct stat seen;

    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        if (fstatat(parent, name, &seen, AT_SYMLINK_NOFOLLOW) == 0) {
            if (try_lock(rule, parent, name, &seen))
                return true;
        } else if (errno != ENOENT || create(parent, name, rule->placeholder) != 0) {
            if (is_closed_to_command(parent))
                return false;
            break;
        }
    }
    return cordon_or_exit(-1, "keep a placeholder at", rule->path);
}

void cordon_placeholders_follow(launch *start)
{
    char path[PATH_MAX];

    for (size_t i = 0; i < start->rules.count; i++) {
        path_rule *rule = &start->rules.items[i];

        if (rule->lock < 0 || !cordon_descriptor_path(rule->lock, path))
            continue;

        uint64_t hash = cordon_hash(0, path, strlen(path));
        if (hash != rule->journaled && write(SLOT_JOURNAL, path, strlen(path) + 1) > 0)
            rule->journaled = hash;
    }
}
