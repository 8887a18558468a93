/* Letting go of what a run held. The last run out of a tree settles it. */
#include "win/state/state.h"

#include "state/state.h"

/* Past its timeout, a run gets this long to tidy up, and leaves the rest to the daemon. */
enum { GRACE_MS = 2000 };

/* A command may be able to write beside this program, so hold the file before comparing it. */
static void start_daemon(acquisition *held)
{
    arena *memory = held->state.memory;

    if (cordon_daemon_is_running(&held->state))
        return;

    const char *beside = cordon_helper_beside(memory);
    HANDLE file =
        beside ? cordon_open_exactly(memory, beside, FILE_READ_DATA, FILE_SHARE_READ) : NULL;
    bool is_sound = file && cordon_helper_beside(memory);

    cordon_start_daemon(&held->state,
                        is_sound ? beside : cordon_helper_program(memory, held->plan));
    cordon_close(&file);
}

void cordon_arrange_expiry(acquisition *held)
{
    /* Without idle time no daemon is wanted, unless the user's new files would stay hidden. */
    if (held->plan->keep_seconds ? held->trees.count > 0 : held->missing != NULL)
        start_daemon(held);
}

static cordon_status count_out(acquisition *held, const held_tree *tree, tree_editor *editor,
                               const tree_use *use, text_list made, cordon_error *error)
{
    bool is_root = use->anchor.kind == ANCHOR_ROOT;
    record entry;

    TRY(cordon_record_load(&held->state, use->anchor, &entry, error));
    if (!entry.path)
        return CORDON_OK;
    entry.used = cordon_now();
    entry.keep_seconds = use->is_brief || !held->run.kind ? 0 : held->plan->keep_seconds;
    entry.runs -= is_root && tree->is_counted && entry.runs;
    entry.flags |= is_root && held->plan->compatible ? RECORD_TAINTED : 0;

    size_t known = entry.programs.count;
    for (size_t i = 0; is_root && i < made.count; i++)
        cordon_find_programs(&held->state, editor, &entry, made.items[i], PROGRAMS_KEPT);

    bool has_new = entry.programs.count > known;
    if (has_new)
        cordon_sort_paths(&entry.programs);

    bool is_gone = use->is_brief && cordon_file_kind(entry.path) == FILE_IS_MISSING;
    return cordon_settle(&held->state, editor, &entry, is_gone ? NULL : entry.path, has_new, error);
}

/* A root around or within this one has to learn of new programs too. */
static void tell_overlapping_roots(state_folder *state, const held_tree *tree, int64_t deadline)
{
    mark_list anchors = cordon_journal_list(state);
    cordon_error ignored;
    record other;

    for (const mark *anchor = anchors.items; anchor < anchors.items + anchors.count; anchor++) {
        tree_editor editor = {.deadline = deadline};

        if (anchor->kind == ANCHOR_ROOT && anchor->key != tree->anchor.key &&
            cordon_record_load(state, *anchor, &other, &ignored) == CORDON_OK && other.path &&
            (cordon_path_within(other.path, tree->top.path) ||
             cordon_path_within(tree->top.path, other.path)) &&
            cordon_editor_open(&editor, other.path, &ignored) == CORDON_OK &&
            cordon_record_load(state, *anchor, &other, &ignored) == CORDON_OK && other.path) {
            other.flags |= RECORD_RESCAN;
            cordon_record_update(state, &other, &ignored);
        }
        cordon_editor_close(&editor);
    }
}

static cordon_status release_tree(acquisition *held, held_tree *tree, int64_t deadline,
                                  cordon_error *error)
{
    text_list made = cordon_watch_end(&tree->watcher, held->state.memory, tree->top.path);
    tree_editor editor = {.state = held->state.path, .volume = tree->volume, .deadline = deadline};
    cordon_status status =
        tree->uses.count ? cordon_editor_open(&editor, tree->top.path, error) : CORDON_OK;
    bool is_locked = status == CORDON_OK;

    while (tree->pins.count)
        cordon_unpin(&tree->pins.items[--tree->pins.count], &tree->top,
                     editor.buffers ? &editor.buffers->found : NULL);
    while (tree->hidden_names.count)
        cordon_close(&tree->hidden_names.items[--tree->hidden_names.count]);
    while (tree->uses.count) {
        tree_use *use = &tree->uses.items[--tree->uses.count];

        cordon_close(&use->handle);
        if (is_locked && count_out(held, tree, &editor, use, made, error) != CORDON_OK)
            status = error->status;
    }
    cordon_close(&tree->top.handle);
    cordon_editor_close(&editor);
    if (made.count)
        tell_overlapping_roots(&held->state, tree, deadline);
    return status;
}

cordon_status cordon_release(acquisition *held, cordon_error *error)
{
    cordon_status status = CORDON_OK;

    if (!held->state.path)
        return CORDON_OK;

    int64_t now = cordon_clock(), deadline = held->plan->deadline;
    if (deadline)
        deadline = (deadline > now ? deadline : now) + GRACE_MS;
    cordon_stop_hiding_missing(held);
    cordon_close(&held->protect_set_use);
    cordon_close(&held->temp_pin);
    if (held->temp)
        cordon_remove(held->temp); /* what a scanner still holds goes in the next sweep */
    cordon_close(&held->temp_use);
    while (held->trees.count) {
        if (release_tree(held, held->trees.items[--held->trees.count], deadline, error) !=
            CORDON_OK)
            status = error->status;
    }
    /* No daemon is left behind for marks that have gone already, only for others'. */
    if ((!held->plan->keep_seconds || !held->run.kind) && cordon_daemon_is_needed(&held->state))
        cordon_sweep_now(&held->state, deadline);
    if (cordon_daemon_is_needed(&held->state))
        start_daemon(held);
    held->state.path = NULL;
    return status;
}
