/*
 * One file for each run that has placeholders, locked while its host lives: a header, then paths,
 * each ended by a NUL. It only says where to look, so a damaged one can do no harm.
 */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>

#include "backend.h"
#include "linux/descriptor.h"
#include "base/base.h"
#include "linux/launch.h"
#include "linux/placeholder.h"

#define HEADER_START "cordon placeholders "
static const char header[] = HEADER_START "1\n";

enum { LARGEST_JOURNAL = 64 << 20 };

static const char *folder_in(arena *memory, const char *state)
{
    return cordon_path_join(memory, state, "placeholders");
}

static text_list list_files(arena *memory, const char *folder)
{
    text_list files = {0};

    (void)cordon_list_folder(memory, folder, SIZE_MAX, &files);
    for (size_t i = 0; i < files.count; i++)
        files.items[i] = cordon_path_join(memory, folder, files.items[i]);
    return files;
}

/* False for a journal that is not ours to judge: unreadable, or of another version. */
static bool read_paths(arena *memory, const char *file, text_list *paths)
{
    size_t size;
    const char *text = cordon_read_file(memory, file, LARGEST_JOURNAL, &size);

    if (!text)
        return false;
    if (strncmp(text, header, strlen(header)) != 0)
        return size < strlen(header) || strncmp(text, HEADER_START, strlen(HEADER_START)) != 0;
    for (const char *path = text + strlen(header); path < text + size; path += strlen(path) + 1)
        if (*path == '/')
            LIST_PUSH(memory, *paths, path);
    return !memory->failed;
}

/* Returns the worst result. Whoever holds a placeholder also answers for those inside it. */
static release_result release_all(arena *memory, const text_list *paths)
{
    release_result worst = RELEASE_NOTHING;
    const char *in_use = NULL;

    for (size_t i = 0; i < paths->count; i++) {
        if (in_use && cordon_path_within(paths->items[i], in_use))
            continue;

        release_result result = cordon_placeholder_release(memory, paths->items[i]);
        in_use = result == RELEASE_IN_USE ? paths->items[i] : in_use;
        worst = result > worst ? result : worst;
    }
    return worst;
}

/* True if something that a killed run left has to stay for now. */
static bool sweep(arena *memory, const char *state)
{
    text_list files = list_files(memory, folder_in(memory, state));
    bool stays = false;

    for (size_t i = 0; i < files.count; i++) {
        SCOPED int lock = open(files.items[i], O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
        text_list paths = {0};

        if (flock(lock, LOCK_EX | LOCK_NB) != 0 || !read_paths(memory, files.items[i], &paths))
            continue;
        if (release_all(memory, &paths) <= RELEASE_DONE)
            (void)unlink(files.items[i]);
        else
            stays = true;
    }
    return stays;
}

static bool may_need_placeholder(const char *path)
{
    struct stat found;

    return lstat(path, &found) != 0 || cordon_is_placeholder(&found);
}

static void note_way(journal *record, run_plan *plan, const char *path)
{
    const char *end = path + strlen(cordon_outermost_root(plan, path));

    while (*end) {
        end = strchrnul(end + 1, '/');
        LIST_PUSH(&plan->memory, record->paths,
                  cordon_copy(&plan->memory, path, (size_t)(end - path)));
    }
}

static bool write_paths(const journal *record, arena *memory)
{
    size_t size = strlen(header);

    for (size_t i = 0; i < record->paths.count; i++)
        size += strlen(record->paths.items[i]) + 1;

    char *text = cordon_alloc(memory, size + 1), *end = text ? stpcpy(text, header) : NULL;
    for (size_t i = 0; text && i < record->paths.count; i++)
        end = stpcpy(end, record->paths.items[i]) + 1;
    errno = ENOSPC; /* for a short write */
    return text && write(record->lock, text, size) == (ssize_t)size;
}

cordon_status cordon_journal_open(journal *record, run_plan *plan, cordon_error *error)
{
    const char *folder = folder_in(&plan->memory, plan->state);
    struct stat made = {0};
    bool is_needed = false;
    uint64_t tag;

    for (size_t i = 0; i < plan->restricted.count; i++) {
        if (plan->restricted.items[i].root) {
            note_way(record, plan, plan->restricted.items[i].path);
            is_needed = is_needed || may_need_placeholder(plan->restricted.items[i].path);
        }
    }
    /* A sweep may take the file for a leftover in the moment before it is locked. */
    while (is_needed && made.st_nlink == 0) {
        close_descriptor(&record->lock);
        if (!cordon_make_folders(folder) || !cordon_random(&tag, sizeof(tag)))
            return cordon_fail_os(error, "create", folder);
        record->file = cordon_format(&plan->memory, "%s/%016" PRIx64, folder, tag);
        record->lock = open(record->file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (record->lock < 0 || TEMP_FAILURE_RETRY(flock(record->lock, LOCK_EX)) != 0 ||
            !write_paths(record, &plan->memory) || fstat(record->lock, &made) != 0)
            return cordon_fail_os(error, "write", record->file);
    }
    return CORDON_OK;
}

void cordon_journal_sweep(journal *record, run_plan *plan)
{
    arena memory = {0};

    record->saw_leftovers = sweep(&memory, plan->state);
    cordon_arena_free(&memory);
}

void cordon_journal_close(journal *record, run_plan *plan)
{
    if (release_all(&plan->memory, &record->paths) != RELEASE_FAILED && record->lock >= 0)
        (void)unlink(record->file);
    close_descriptor(&record->lock);
    if (record->saw_leftovers)
        cordon_journal_sweep(record, plan);
    *record = (journal){.lock = -1};
}

static int compare_paths(const void *left, const void *right)
{
    return cordon_path_order(*(const char *const *)left, *(const char *const *)right);
}

/* Adds what every journal names, then keeps each placeholder among them once, parents first. */
static text_list find_placeholders(arena *memory, const char *state, text_list paths)
{
    text_list files = list_files(memory, folder_in(memory, state)), standing = {0};
    struct stat found;

    for (size_t i = 0; i < files.count; i++)
        read_paths(memory, files.items[i], &paths);
    if (paths.count)
        qsort(paths.items, paths.count, sizeof(*paths.items), compare_paths);
    for (size_t i = 0; i < paths.count; i++)
        if ((!i || !cordon_same_name(paths.items[i], paths.items[i - 1])) &&
            lstat(paths.items[i], &found) == 0 && cordon_is_placeholder(&found))
            LIST_PUSH(memory, standing, paths.items[i]);
    return standing;
}

cordon_status cordon_backend_status(const char *state, const fact_listener *listener,
                                    cordon_error *error)
{
    arena memory = {0};
    text_list paths = find_placeholders(&memory, state, (text_list){0});

    for (size_t i = 0; i < paths.count; i++)
        cordon_notify(listener,
                      (cordon_fact){.topic = CORDON_FACT_TRACE,
                                    .subject = paths.items[i],
                                    .state_code = CORDON_IS_PLACEHOLDER,
                                    .reason = "until its run ends or, if that was killed, "
                                              "until the next run",
                                    .time = cordon_file_time(paths.items[i])});

    cordon_status status = cordon_check_memory(&memory, error);
    cordon_arena_free(&memory);
    return status;
}

static cordon_status revoke_one(arena *memory, const char *path, const fact_listener *listener,
                                cordon_error *error)
{
    release_result result = cordon_placeholder_release(memory, path);

    if (result == RELEASE_FAILED)
        return cordon_fail_os(error, "remove the placeholder", path);
    if (result == RELEASE_IN_USE)
        return cordon_fail(error, CORDON_REFUSED,
                           "a running command needs the placeholder %s; it goes when that ends",
                           path);
    if (result == RELEASE_DONE)
        cordon_notify(listener, (cordon_fact){.topic = CORDON_FACT_REVOKED,
                                              .subject = path,
                                              .state_code = CORDON_IS_PLACEHOLDER,
                                              .count = 1});
    return CORDON_OK;
}

cordon_status cordon_backend_revoke(const char *state, const char *path,
                                    const fact_listener *listener, cordon_error *error)
{
    arena memory = {0};
    /* The folder's own entries serve when the journal is lost. */
    text_list paths =
        find_placeholders(&memory, state, path ? list_files(&memory, path) : (text_list){0});
    cordon_status status = cordon_check_memory(&memory, error);

    for (size_t i = 0; i < paths.count; i++) {
        if (!path || cordon_path_within(paths.items[i], path)) {
            cordon_status result = revoke_one(&memory, paths.items[i], listener, error);

            status = result == CORDON_OK ? status : result;
        }
    }
    if (!path)
        sweep(&memory, state);
    cordon_arena_free(&memory);
    return status;
}
