/* Letting go of a run's acquisition. The last run out of a tree puts it to rest. */
#include <stdlib.h>

#include "win/state/state.h"
#include "base/base.h"

static cordon_status count_out(acquisition *all, claim *tree, text_list made, cordon_error *error)
{
    state_folder *book = all->state;
    record entry;

    TRY(cordon_record_load(book, tree->anchor, &entry, error));
    if (!entry.path)
        return CORDON_OK;
    entry.runs -= tree->counted && entry.runs;
    entry.used = cordon_now();
    entry.flags |= all->plan->compatible && tree->anchor.kind == ANCHOR_ROOT ? RECORD_TAINTED : 0;
    for (size_t i = 0; i < made.count; i++)
        LIST_PUSH(book->memory, entry.programs, made.items[i]);
    if (made.count)
        cordon_sort_paths(&entry.programs);
    return cordon_settle(book, &entry, made.count > 0, all->bench, error);
}

/* A root around or within this one has to learn of the new programs too. */
static void tell_overlapping_roots(state_folder *book, const claim *tree)
{
    mark_list anchors = cordon_journal_list(book);
    cordon_error ignored;
    record other;

    for (const mark *anchor = anchors.items; anchor < anchors.items + anchors.count; anchor++) {
        if (anchor->kind != ANCHOR_ROOT || anchor->key == tree->anchor.key ||
            cordon_record_load(book, *anchor, &other, &ignored) != CORDON_OK || !other.path ||
            !(cordon_path_within(other.path, tree->path) ||
              cordon_path_within(tree->path, other.path)) ||
            cordon_state_lock(book, anchor->key, &ignored) != CORDON_OK)
            continue;
        if (cordon_record_load(book, *anchor, &other, &ignored) == CORDON_OK && other.path) {
            other.flags |= RECORD_RESCAN;
            cordon_record_update(book, &other, &ignored);
        }
        cordon_state_unlock(book, anchor->key);
    }
}

static cordon_status release_tree(acquisition *all, claim *tree, const plan_root *root,
                                  cordon_error *error)
{
    state_folder *book = all->state;
    const restricted_list *guards = &all->plan->restricted;
    text_list made = cordon_watch_end(&tree->eyes, book->memory, tree->path);
    cordon_status status =
        tree->in_use ? cordon_state_lock(book, tree->anchor.key, error) : CORDON_OK;

    for (size_t i = 0; root && i < guards->count; i++) {
        if (guards->items[i].root == root)
            cordon_unpin(book->memory, &guards->items[i], &all->pins[i], &all->bench->found);
    }
    cordon_close(&tree->top);
    if (!tree->in_use || status != CORDON_OK)
        return status;
    cordon_stop_using(book, tree->anchor.key);
    status = count_out(all, tree, made, error);
    cordon_state_unlock(book, tree->anchor.key);
    if (made.count)
        tell_overlapping_roots(book, tree);
    return status;
}

cordon_status cordon_release(acquisition *all, cordon_error *error)
{
    cordon_status status = CORDON_OK;
    cordon_error latest;

    while (all->count) {
        size_t i = --all->count;
        const plan_root *root = i < all->plan->roots.count ? &all->plan->roots.items[i] : NULL;

        if (release_tree(all, &all->trees[i], root, &latest) != CORDON_OK) {
            *error = latest;
            status = latest.status;
        }
    }
    free(all->bench);
    all->bench = NULL;
    return status;
}
