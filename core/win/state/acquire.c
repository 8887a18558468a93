#include "win/state/state.h"

#include <stdlib.h>
#include <string.h>

#include "base/base.h"

/* File times lag the clock by a tick or two. */
enum { CLOCK_SLACK = 100 * TICKS_PER_MS };

/* One tree, while its lock is held. */
typedef struct visit {
    acquisition *all;
    claim *tree;
    const plan_root *root; /* NULL for a hidden path */
    record entry;
    bool idle;         /* no other run is using it */
    bool is_new;       /* it had no marks to rely on */
    bool whole;        /* all of it is to be walked */
    bool relisted;     /* its list of programs has changed */
    mark_list anchors; /* to be written, parents first */
    text_list paths;   /* where */
    cordon_error *error;
} visit;

static void want(visit *now, const char *path, mark anchor)
{
    LIST_PUSH(now->all->state->memory, now->anchors, anchor);
    LIST_PUSH(now->all->state->memory, now->paths, path);
}

static bool is_anchored(const descriptor *found, mark anchor)
{
    return cordon_has_mark(found, anchor) && cordon_is_marked_for(found, anchor) &&
           (anchor.kind != ANCHOR_PROTECT_ALWAYS || cordon_has_kind(found, MARK_DENY_ALL));
}

/* Decides how much to walk, and journals the marks before any is made. */
static cordon_status prepare(visit *now)
{
    const claim *tree = now->tree;
    const run_plan *plan = now->all->plan;
    descriptor *found = &now->all->bench->found;
    record *entry = &now->entry;

    if (!cordon_read_descriptor(tree->top, found))
        return cordon_fail_to_edit(now->error, "mark", tree->path);
    now->is_new = !(entry->flags & RECORD_COMPLETE) || !is_anchored(found, tree->anchor);
    now->whole =
        now->is_new || now->all->keeps || !cordon_same_name(entry->path, tree->path) ||
        ((entry->flags & RECORD_TAINTED) && !plan->compatible) ||
        (!now->root && tree->who.facts.is_folder && !cordon_audit(tree->top, tree->anchor, 0));
    entry->used = cordon_now();
    entry->keep_seconds = now->all->keeps ? 0 : plan->keep_seconds;
    if (!now->whole)
        return CORDON_OK;

    HANDLE editable =
        cordon_open(cordon_name_of_path(now->all->state->memory, tree->path), WRITE_DAC, SHARE_ALL);
    if (!editable)
        return cordon_fail_to_edit(now->error, now->root ? "mark" : "hide", tree->path);
    cordon_close(&editable);
    want(now, tree->path, tree->anchor);
    entry->path = tree->path;
    entry->since = entry->since ? entry->since : entry->used;
    entry->flags &= ~(uint32_t)RECORD_COMPLETE;
    cordon_expect_expiry(now->all->state, true);
    return cordon_record_save(now->all->state, entry, true, now->error);
}

static uint64_t digest_of_protects(const visit *now)
{
    const restricted_list *guards = &now->all->plan->restricted;
    uint64_t digest = 1;

    for (const restricted_path *guard = guards->items; guard < guards->items + guards->count;
         guard++) {
        if (guard->root == now->root && guard->kind == PROTECT_THIS_RUN)
            digest = cordon_hash(digest, guard->path, strlen(guard->path));
    }
    return digest;
}

static cordon_status check_guard(visit *now, const restricted_path *guard, pin *held,
                                 bool same_protects)
{
    acquisition *all = now->all;
    descriptor *found = &all->bench->found;

    TRY(cordon_pin(all->state->memory, now->tree->top, guard, held, found, now->error));
    if (held->is_placeholder || guard->kind == HIDE_THIS_RUN)
        return CORDON_OK;

    bool asked = guard->kind == PROTECT_THIS_RUN;
    mark anchor = {asked ? ANCHOR_PROTECT : ANCHOR_PROTECT_ALWAYS,
                   cordon_file_key(now->tree->who.volume, held->facts.id), now->tree->anchor.key};
    /* A run without this --protect could have left anything in it. */
    uint64_t since = asked && !same_protects ? 0 : now->entry.audited;
    bool has_contents = held->facts.is_folder && !held->facts.is_link &&
                        !cordon_same_name(guard->path, all->plan->state);

    if (asked)
        LIST_PUSH(all->state->memory, all->sids, ((mark){MARK_PROTECT, anchor.key, 0}));
    if (now->whole || !is_anchored(found, anchor) ||
        (has_contents && !cordon_audit(held->handle, anchor, since)))
        want(now, guard->path, anchor);
    return CORDON_OK;
}

static cordon_status check_guards(visit *now)
{
    const restricted_list *guards = &now->all->plan->restricted;
    uint64_t protects = digest_of_protects(now), started = cordon_now();
    bool same_protects = protects == now->entry.protects;

    for (size_t i = 0; i < guards->count; i++) {
        if (guards->items[i].root == now->root)
            TRY(check_guard(now, &guards->items[i], &now->all->pins[i], same_protects));
    }
    now->entry.protects = now->idle || same_protects ? protects : 0;
    now->entry.audited = started - CLOCK_SLACK;
    return CORDON_OK;
}

static void announce(const visit *now, const remarking *job)
{
    const run_plan *plan = now->all->plan;
    arena *memory = now->all->state->memory;
    bool kept = now->all->keeps || (now->entry.flags & RECORD_KEPT);
    const char *lasting = cordon_lifetime(memory, kept, plan->keep_seconds);

    if (job->skipped)
        cordon_notify(
            &plan->listener,
            (cordon_fact){.topic = CORDON_FACT_WARNING,
                          .subject = job->first_skipped,
                          .reason = cordon_format(memory,
                                                  "you may not change the permissions of "
                                                  "%llu entries such as this, so commands "
                                                  "cannot change them",
                                                  (unsigned long long)job->skipped),
                          .remedy = "take ownership of them, then run `cordon setup`"});
    if (!now->all->keeps && (!now->is_new || (!kept && !plan->keep_seconds)))
        return;
    cordon_notify(
        &plan->listener,
        (cordon_fact){.topic = CORDON_FACT_MARKED,
                      .subject = now->tree->path,
                      .state_code = cordon_record_state(now->tree->anchor),
                      .count = job->count,
                      .reason =
                          cordon_format(memory, "%s; until then %s", lasting,
                                        now->root ? "a program that you build there outside "
                                                    "the sandbox starts with lowered integrity"
                                                  : "no sandboxed command can read it"),
                      .remedy = cordon_format(memory, "cordon revoke \"%s\"", now->tree->path)});
}

/* Some file systems and filters take a descriptor and keep only part of it. */
static cordon_status anchor_and_confirm(visit *now, const char *path, mark anchor)
{
    descriptor *found = &now->all->bench->found;

    TRY(cordon_set_anchor(now->all->state, path, anchor, now->error));

    HANDLE object =
        cordon_open(cordon_name_of_path(now->all->state->memory, path), READ_CONTROL, SHARE_ALL);
    bool kept = object && cordon_read_descriptor(object, found) && is_anchored(found, anchor);
    cordon_close(&object);
    if (kept)
        return CORDON_OK;
    return cordon_fail(now->error, CORDON_REFUSED,
                       "the marks on %s did not take: its file system does not keep them, or it "
                       "has an integrity label of its own; `icacls` shows which",
                       path);
}

/* Under the walks' lock, or a walk of an overlapping root could undo what has no anchor yet. */
static cordon_status walk_and_anchor(visit *now)
{
    state_folder *book = now->all->state;
    remarking job = {.added = now->anchors, .listener = &now->all->plan->listener};

    TRY(cordon_check_memory(book->memory, now->error));
    for (size_t i = 0; i < (now->whole ? 1 : now->anchors.count); i++) {
        job.path = now->paths.items[i];
        job.key = now->anchors.items[i].key;
        TRY(cordon_remark(book, &job, now->error));
    }
    for (size_t i = 0; i < now->anchors.count; i++)
        TRY(anchor_and_confirm(now, now->paths.items[i], now->anchors.items[i]));
    if (!now->whole)
        return CORDON_OK;

    now->entry.programs = now->root ? job.programs : (text_list){0};
    now->entry.flags &= ~(uint32_t)(RECORD_RESCAN | RECORD_WIDE | (now->idle ? RECORD_TAINTED : 0));
    now->entry.flags |= RECORD_COMPLETE | (now->all->keeps ? RECORD_KEPT : 0);
    now->entry.runs = now->idle ? 0 : now->entry.runs;
    now->relisted = true;
    announce(now, &job);
    return CORDON_OK;
}

static cordon_status mark_what_is_wanted(visit *now)
{
    if (!now->anchors.count)
        return cordon_check_memory(now->all->state->memory, now->error);
    TRY(cordon_state_lock(now->all->state, WALKS_KEY, now->error));

    cordon_status status = walk_and_anchor(now);
    cordon_state_unlock(now->all->state, WALKS_KEY);
    return status;
}

/* Marks what the user has moved in. Whatever fails here only stays out of the command's reach. */
static void adopt_strays(visit *now, uint64_t since)
{
    state_folder *book = now->all->state;
    strays found = {0};
    cordon_error ignored;

    if (!now->root || now->whole || !now->idle || (now->entry.flags & RECORD_WIDE))
        return;
    if (!cordon_find_strays(book->memory, now->tree->top, now->tree->anchor.key, since, &found))
        now->entry.flags |= RECORD_WIDE;
    if (!found.count || cordon_state_lock(book, WALKS_KEY, &ignored) != CORDON_OK)
        return;
    for (size_t i = 0; i < found.count; i++) {
        remarking job = {.path = found.items[i].path,
                         .key = cordon_file_key(now->tree->who.volume, found.items[i].id),
                         .listener = &now->all->plan->listener};

        cordon_remark(book, &job, &ignored);
        now->entry.flags |= job.programs.count ? RECORD_RESCAN : 0;
    }
    cordon_state_unlock(book, WALKS_KEY);
}

static void relist(visit *now)
{
    now->entry.programs = (text_list){0};
    cordon_find_programs(now->all->state->memory, now->tree->path, &now->entry.programs);
    now->entry.flags &= ~(uint32_t)RECORD_RESCAN;
    now->relisted = true;
}

static cordon_status count_in(visit *now)
{
    state_folder *book = now->all->state;
    record *entry = &now->entry;

    if (now->root && ((now->idle && entry->runs) || (entry->flags & RECORD_RESCAN)))
        relist(now);

    bool lowers = now->root && (now->idle || now->relisted || !(entry->flags & RECORD_LOWERED));
    entry->runs = now->idle ? 1 : entry->runs + 1;
    entry->flags |= now->root ? RECORD_LOWERED : 0;
    entry->flags |= now->root && now->all->plan->compatible ? RECORD_TAINTED : 0;
    TRY(now->relisted ? cordon_record_save(book, entry, false, now->error)
                      : cordon_record_update(book, entry, now->error));
    now->tree->counted = true;
    /* A program that has gone may have been moved, and cannot be deleted until it is found. */
    if (lowers && !cordon_label_programs(book, entry, true, now->all->bench)) {
        relist(now);
        TRY(cordon_record_save(book, entry, false, now->error));
        cordon_label_programs(book, entry, true, now->all->bench);
    }
    if (now->root)
        cordon_watch_start(&now->tree->eyes, now->tree->top);
    return CORDON_OK;
}

static cordon_status claim_locked(visit *now)
{
    state_folder *book = now->all->state;
    mark anchor = now->tree->anchor;

    TRY(cordon_record_load(book, anchor, &now->entry, now->error));
    now->idle = !cordon_in_use(book, anchor.key);
    TRY(cordon_start_using(book, anchor.key, now->error));
    now->tree->in_use = true;

    uint64_t last_used = now->entry.used;
    TRY(prepare(now));
    if (now->root)
        TRY(check_guards(now));
    TRY(mark_what_is_wanted(now));
    adopt_strays(now, last_used - CLOCK_SLACK);
    return count_in(now);
}

static cordon_status claim_tree(acquisition *all, const char *path, const plan_root *root,
                                cordon_error *error)
{
    claim *tree = &all->trees[all->count++];
    visit now = {all, tree, root, .error = error};
    const char *purpose = root ? "mark" : "hide";

    tree->path = path;
    tree->top = cordon_open_exactly(all->state->memory, path, PIN_ACCESS, PIN_SHARING);
    if (!tree->top || !cordon_identify(tree->top, &tree->who))
        return cordon_fail_to_edit(error, purpose, path);
    if (tree->who.facts.is_link)
        return cordon_fail(error, CORDON_REFUSED,
                           "cannot %s %s: it is the top of a mounted volume, or a link that leads "
                           "nowhere; choose a folder within it",
                           purpose, path);
    if (!tree->who.keeps_acls)
        return cordon_fail(error, CORDON_REFUSED,
                           "cannot %s %s: its drive keeps no permissions, as FAT and exFAT do not; "
                           "move it to an NTFS or ReFS drive",
                           purpose, path);
    tree->anchor = (mark){root ? ANCHOR_ROOT : ANCHOR_HIDE, tree->who.key, 0};
    if (root)
        LIST_PUSH(all->state->memory, all->sids, ((mark){MARK_GRANT, tree->who.key, 0}));
    TRY(cordon_state_lock(all->state, tree->anchor.key, error));

    cordon_status status = claim_locked(&now);
    cordon_state_unlock(all->state, tree->anchor.key);
    return status;
}

cordon_status cordon_acquire(acquisition *all, cordon_error *error)
{
    const run_plan *plan = all->plan;
    arena *memory = all->state->memory;

    all->trees = cordon_alloc(memory, (plan->roots.count + plan->restricted.count) * sizeof(claim));
    all->pins = cordon_alloc(memory, plan->restricted.count * sizeof(pin));
    all->bench = malloc(sizeof(workbench));
    memory->failed |= !all->bench;
    TRY(cordon_check_memory(memory, error));

    for (size_t i = 0; i < plan->roots.count; i++)
        TRY(claim_tree(all, plan->roots.items[i].path, &plan->roots.items[i], error));
    for (size_t i = 0; i < plan->restricted.count; i++) {
        if (plan->restricted.items[i].kind == HIDE_THIS_RUN && !all->pins[i].is_placeholder)
            TRY(claim_tree(all, plan->restricted.items[i].path, NULL, error));
    }
    return cordon_check_memory(memory, error);
}
