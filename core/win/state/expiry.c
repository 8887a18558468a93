#include "win/state/state.h"

#include <stdlib.h>
#include <string.h>

#include "base/base.h"

enum { TRIAL_SECONDS = 600, RETRY_SECONDS = 600 };

const char *cordon_lifetime(arena *memory, bool kept, uint32_t keep_seconds)
{
    if (kept)
        return "kept until revoked";
    if (!keep_seconds)
        return "they go when the run ends";
    return cordon_format(memory, "they go after %.4g idle minutes", keep_seconds / 60.0);
}

static bool is_at(arena *memory, const char *path, mark anchor)
{
    HANDLE top = cordon_open_exactly(memory, path, FILE_READ_ATTRIBUTES, SHARE_ALL);
    identity who;
    bool found = top && cordon_identify(top, &who) && who.key == anchor.key;

    cordon_close(&top);
    return found;
}

/* Where the tree is now: at its path, or renamed beside it. NULL if it has gone. */
static const char *locate(arena *memory, const record *entry)
{
    if (is_at(memory, entry->path, entry->anchor))
        return entry->path;

    const char *parent = cordon_path_parent(memory, entry->path), *path = NULL;
    HANDLE folder =
        cordon_open_exactly(memory, parent, FILE_LIST_DIRECTORY | SYNCHRONIZE, SHARE_ALL);
    const FILE_ID_BOTH_DIR_INFO *sibling;
    listing batch;
    identity who;

    for (bool more = folder && cordon_identify(folder, &who);
         more && !path && cordon_read_listing(folder, &batch);) {
        while (!path && (sibling = cordon_next_entry(&batch)) != NULL) {
            if (cordon_file_key(who.volume, (uint64_t)sibling->FileId.QuadPart) ==
                entry->anchor.key)
                path = cordon_path_of_name(memory, cordon_name_of_entry(folder, sibling));
        }
    }
    cordon_close(&folder);
    return path;
}

static void tell_unmarked(arena *memory, const record *entry, const remarking *job,
                          const fact_listener *listener)
{
    cordon_fact warning = {.topic = CORDON_FACT_WARNING, .subject = entry->path};

    if (!job->path) {
        warning.reason = "it is no longer there, so its record is dropped";
        warning.remedy = "if it was moved, run `cordon revoke` on its new path";
    } else if (job->skipped) {
        warning.subject = job->first_skipped;
        warning.reason = cordon_format(memory, "%llu entries such as this could not be changed",
                                       (unsigned long long)job->skipped);
        warning.remedy = "take ownership of them, then revoke again";
    }
    if (warning.reason)
        cordon_notify(listener, warning);
    if (job->path && (job->changed || entry->since))
        cordon_notify(listener, (cordon_fact){.topic = CORDON_FACT_REVOKED,
                                              .subject = job->path,
                                              .state_code = cordon_record_state(entry->anchor),
                                              .count = job->changed});
}

cordon_status cordon_unmark(state_folder *book, const record *entry, bool with_hidden,
                            const fact_listener *listener, cordon_error *error)
{
    remarking job = {.path = locate(book->memory, entry),
                     .key = entry->anchor.key,
                     .dropped = entry->anchor,
                     .drops_hidden = with_hidden,
                     .listener = listener};

    /* A drive that is unplugged still has its marks. */
    if (!job.path && cordon_file_kind(cordon_copy(book->memory, entry->path, 3)) != FILE_IS_FOLDER)
        return cordon_fail(error, CORDON_FAILED, "cannot take the marks off %s: its drive is away",
                           entry->path);
    if (job.path) {
        TRY(cordon_state_lock(book, WALKS_KEY, error));

        cordon_status status = cordon_remark(book, &job, error);
        cordon_state_unlock(book, WALKS_KEY);
        TRY(status);
    }
    if (listener)
        tell_unmarked(book->memory, entry, &job, listener);
    return cordon_record_remove(book, entry->anchor, error);
}

static uint64_t idle_until(const record *entry)
{
    return entry->used + (uint64_t)entry->keep_seconds * TICKS_PER_SECOND;
}

bool cordon_is_due(const record *entry)
{
    return !(entry->flags & RECORD_KEPT) && idle_until(entry) <= cordon_now();
}

/* Kept marks never go, but while runs come and go there, a killed one may need tidying after. */
static uint64_t next_attention(const record *entry)
{
    bool settled =
        (entry->flags & RECORD_KEPT) && !entry->runs && idle_until(entry) <= cordon_now();

    return !entry->path || settled ? 0 : idle_until(entry) + 1;
}

/* If it fails, the marks may be half off, and the next try waits. */
static cordon_status expire(state_folder *book, record *entry, cordon_error *error)
{
    cordon_error ignored;

    if (cordon_unmark(book, entry, false, NULL, error) == CORDON_OK)
        return CORDON_OK;
    entry->used = cordon_now() + (uint64_t)RETRY_SECONDS * TICKS_PER_SECOND;
    entry->runs = 0;
    entry->flags &= ~(uint32_t)(RECORD_COMPLETE | RECORD_LOWERED);
    cordon_record_update(book, entry, &ignored);
    return error->status;
}

cordon_status cordon_settle(state_folder *book, record *entry, bool relisted, workbench *bench,
                            cordon_error *error)
{
    if (!cordon_in_use(book, entry->anchor.key)) {
        if (cordon_is_due(entry))
            return expire(book, entry, error);
        /* A killed launcher took with it what it had seen its command make. */
        if (entry->runs && entry->anchor.kind == ANCHOR_ROOT) {
            entry->programs = (text_list){0};
            cordon_find_programs(book->memory, entry->path, &entry->programs);
            relisted = true;
        }
        relisted |= !cordon_label_programs(book, entry, false, bench);
        entry->runs = 0;
        entry->flags &= ~(uint32_t)RECORD_LOWERED;
    }
    return relisted ? cordon_record_save(book, entry, false, error)
                    : cordon_record_update(book, entry, error);
}

static bool needs_settling(const record *entry)
{
    return entry->path && (entry->runs || (entry->flags & RECORD_LOWERED) || cordon_is_due(entry));
}

static void sweep_tree(state_folder *book, mark anchor, record *entry, workbench *bench)
{
    cordon_error ignored; /* the record stays, and the next sweep tries again */

    if (cordon_record_load(book, anchor, entry, &ignored) != CORDON_OK || !needs_settling(entry) ||
        cordon_state_lock(book, anchor.key, &ignored) != CORDON_OK)
        return;
    if (!cordon_in_use(book, anchor.key) &&
        cordon_record_load(book, anchor, entry, &ignored) == CORDON_OK && needs_settling(entry)) {
        entry->used =
            entry->runs ? cordon_now() : entry->used; /* idle from now, if it was killed */
        cordon_settle(book, entry, false, bench, &ignored);
        cordon_record_load(book, anchor, entry, &ignored);
    }
    cordon_state_unlock(book, anchor.key);
}

uint64_t cordon_sweep(state_folder *book)
{
    mark_list anchors = cordon_journal_list(book);
    workbench *bench = malloc(sizeof(*bench));
    uint64_t next = 0;
    record entry;

    for (size_t i = 0; bench && i < anchors.count; i++) {
        sweep_tree(book, anchors.items[i], &entry, bench);

        uint64_t due = next_attention(&entry);
        next = due && (!next || due < next) ? due : next;
    }
    free(bench);
    cordon_sweep_temp(book);
    return next;
}

void cordon_sweep_temp(state_folder *book)
{
    const char *temp = cordon_state_path(book, "temp");
    text_list names = {0};

    cordon_list_folder(book->memory, temp, SIZE_MAX, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *path = cordon_path_join(book->memory, temp, names.items[i]);
        char *rest;
        uint64_t run = strtoull(names.items[i], &rest, 16);

        /* A run's folder is named by the key that it uses; a trial's is only ever brief. */
        if (*rest ? cordon_file_time(path) + TRIAL_SECONDS < cordon_unix_time(cordon_now())
                  : !cordon_in_use(book, run))
            cordon_remove(path);
    }
}

void cordon_expect_expiry(state_folder *book, bool expected)
{
    const char *path = cordon_state_path(book, "expiring");

    if (!expected)
        cordon_remove(path);
    else if (!cordon_expiry_expected(book))
        cordon_append_byte(path);
}

bool cordon_expiry_expected(state_folder *book)
{
    return cordon_file_size(cordon_state_path(book, "expiring")) >= 0;
}
