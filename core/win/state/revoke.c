/* `cordon status` and `cordon revoke` on Windows. */
#include "backend.h"
#include "state/state.h"
#include "win/state/state.h"
#include "base/base.h"

static void tell_damaged(const state_folder *book, mark anchor, const fact_listener *listener)
{
    cordon_notify(listener, (cordon_fact){.topic = CORDON_FACT_WARNING,
                                          .subject = cordon_state_path(book, "marks"),
                                          .reason = cordon_format(
                                              book->memory,
                                              "the record of a %s is damaged and no longer "
                                              "names its path",
                                              anchor.kind == ANCHOR_ROOT ? "root" : "hidden path"),
                                          .remedy = "`cordon revoke DIR` needs no record"});
}

static cordon_status list_records(state_folder *book, const fact_listener *listener,
                                  cordon_error *error)
{
    mark_list anchors = cordon_journal_list(book);
    record entry;

    for (size_t i = 0; i < anchors.count; i++) {
        TRY(cordon_record_load(book, anchors.items[i], &entry, error));
        if (!entry.path) {
            tell_damaged(book, entry.anchor, listener);
            continue;
        }
        cordon_notify(
            listener,
            (cordon_fact){.topic = CORDON_FACT_TRACE,
                          .subject = entry.path,
                          .state_code = cordon_record_state(entry.anchor),
                          .reason = cordon_lifetime(book->memory, entry.flags & RECORD_KEPT,
                                                    entry.keep_seconds),
                          .time = entry.since ? cordon_unix_time(entry.since) : 0});
    }
    return cordon_check_memory(book->memory, error);
}

cordon_status cordon_backend_status(const char *state, const fact_listener *listener,
                                    cordon_error *error)
{
    arena memory = {0};
    state_folder book = {&memory, state, NULL};
    cordon_status status = list_records(&book, listener, error);

    cordon_arena_free(&memory);
    return status;
}

static cordon_status revoke_locked(state_folder *book, mark anchor, const char *path,
                                   const fact_listener *listener, cordon_error *error)
{
    record entry;

    TRY(cordon_record_load(book, anchor, &entry, error));
    entry.path = path ? path : entry.path;
    if (cordon_in_use(book, anchor.key))
        return cordon_fail(error, CORDON_REFUSED,
                           "cannot take the marks off %s: a sandboxed command is running under "
                           "them; try again when it has ended",
                           entry.path ? entry.path : "a folder");
    if (entry.path)
        return cordon_unmark(book, &entry, path != NULL, listener, error);
    tell_damaged(book, anchor, listener);
    return cordon_record_remove(book, anchor, error);
}

/* With a `path`, it needs no record, and clears the hidden paths within that have lost theirs. */
static cordon_status revoke_tree(state_folder *book, mark anchor, const char *path,
                                 const fact_listener *listener, cordon_error *error)
{
    TRY(cordon_state_lock(book, anchor.key, error));

    cordon_status status = revoke_locked(book, anchor, path, listener, error);
    cordon_state_unlock(book, anchor.key);
    return status;
}

/* Those of `path` and of the hidden paths within it, or all. One that fails stops no other. */
static cordon_status revoke_records(state_folder *book, const char *path, bool *found,
                                    const fact_listener *listener, cordon_error *error)
{
    mark_list anchors = cordon_journal_list(book);
    cordon_status status = CORDON_OK;
    cordon_error latest;
    record entry;

    for (const mark *anchor = anchors.items; anchor < anchors.items + anchors.count; anchor++) {
        if (path &&
            (cordon_record_load(book, *anchor, &entry, &latest) != CORDON_OK || !entry.path ||
             !(anchor->kind == ANCHOR_HIDE ? cordon_path_within(entry.path, path)
                                           : cordon_same_name(entry.path, path))))
            continue;
        *found = true;
        if (revoke_tree(book, *anchor, NULL, listener, &latest) != CORDON_OK) {
            *error = latest;
            status = latest.status;
        }
    }
    return status;
}

static cordon_status revoke_path(state_folder *book, const char *path,
                                 const fact_listener *listener, cordon_error *error)
{
    HANDLE top = cordon_open_exactly(book->memory, path, FILE_READ_ATTRIBUTES, SHARE_ALL);
    identity who;
    bool exists = top && cordon_identify(top, &who), recorded = false;

    cordon_close(&top);
    if (!exists && !cordon_is_gone(GetLastError()))
        return cordon_fail_os(error, "take the marks off", path);
    if (exists)
        TRY(revoke_tree(book, (mark){ANCHOR_ROOT, who.key, 0}, path, listener, error));
    TRY(revoke_records(book, path, &recorded, listener, error));
    if (!exists && !recorded &&
        cordon_file_kind(cordon_cache_path(book->memory, book->path, path)) == FILE_IS_MISSING)
        return cordon_fail(error, CORDON_INVALID,
                           "%s does not exist, and Cordon has no record of it", path);
    return CORDON_OK;
}

cordon_status cordon_backend_revoke(const char *state, const char *path,
                                    const fact_listener *listener, cordon_error *error)
{
    arena memory = {0};
    state_folder book;
    bool recorded = false;

    if (!path && cordon_file_kind(state) == FILE_IS_MISSING)
        return CORDON_OK;
    cordon_make_folders(state);

    cordon_status status = cordon_state_open(&book, &memory, state, error);
    if (status == CORDON_OK) {
        status = path ? revoke_path(&book, path, listener, error)
                      : revoke_records(&book, NULL, &recorded, listener, error);
        cordon_stop_daemon(&book);
    }
    cordon_close(&book.locks);
    cordon_arena_free(&memory);
    return status;
}
