#include "win/state/state.h"

#include <stdlib.h>

#include "base/base.h"

typedef struct pass {
    walk base;
    remarking *job;
    state_folder *book;
    DWORD volume;
    uint64_t private_keys[2]; /* the state's temp and cache folders, which have their own marks */
    bool elevated;
    bool finishing; /* the added anchors are to be written */
    SRWLOCK lock;   /* for the book's memory, the job's results and the error */
    SRWLOCK link_lock;
    link_census links;
    cordon_status status;
    cordon_error *error;
} pass;

static bool scope_holds(const scope *anchors, mark_kind kind, uint64_t key)
{
    while (anchors && (anchors->anchor.kind != kind || anchors->anchor.key != key))
        anchors = anchors->outer;
    return anchors != NULL;
}

static bool is_dropped(pass *run, mark anchor)
{
    return (anchor.kind == run->job->dropped.kind && anchor.key == run->job->dropped.key) ||
           (anchor.kind == ANCHOR_HIDE && run->job->drops_hidden &&
            !cordon_in_use(run->book, anchor.key));
}

/* An anchor that was copied or moved from elsewhere, or whose root has gone, does not count. */
static const scope *with_anchor(pass *run, const scope *anchors, uint64_t key, mark anchor)
{
    if (anchor.key != key || is_dropped(run, anchor) ||
        (anchor.kind == ANCHOR_ROOT && cordon_is_sealed(anchors)) ||
        (anchor.owner && !scope_holds(anchors, ANCHOR_ROOT, anchor.owner)))
        return anchors;

    AcquireSRWLockExclusive(&run->lock);
    scope *inner = cordon_alloc(run->book->memory, sizeof(*inner));
    ReleaseSRWLockExclusive(&run->lock);
    if (!inner)
        return NULL; /* nothing is granted, and the arena fails the walk */
    *inner = (scope){anchors, anchor};
    return inner;
}

static const scope *with_own_anchors(pass *run, const scope *anchors, uint64_t key,
                                     const descriptor *found)
{
    const mark_list *added = &run->job->added;

    /* A root last, as a seal on the same object rules it out. */
    for (mark_kind kind = ANCHOR_HIDE; kind >= ANCHOR_ROOT; kind--) {
        for (size_t i = 0; i < added->count; i++) {
            if (added->items[i].key == key && added->items[i].kind == kind)
                anchors = with_anchor(run, anchors, key, added->items[i]);
        }
        FOR_EACH_ACE (entry, found->dacl) {
            mark anchor = ace_mark(entry);

            if (anchor.kind == kind && !cordon_is_listed(added, anchor))
                anchors = with_anchor(run, anchors, key, anchor);
        }
    }
    return anchors;
}

static const char *path_of_step(pass *run, const walk_step *step)
{
    const char *path = cordon_path_of_name(run->book->memory, step->name);

    return path ? path : run->job->path;
}

/* Whether an anchor that this walk adds depends on shutting what is below it. */
static bool must_shut(const pass *run, const scope *anchors, const descriptor *found)
{
    for (; anchors; anchors = anchors->outer) {
        mark anchor = anchors->anchor;

        if (anchor.kind != ANCHOR_ROOT && cordon_is_listed(&run->job->added, anchor) &&
            (!found || !cordon_is_marked_for(found, anchor)))
            return true;
    }
    return false;
}

/* Deals with the failure in GetLastError(), and says whether the walk goes on. */
static bool fall_short(pass *run, const walk_step *step, bool matters)
{
    DWORD code = GetLastError();
    bool passable = code == ERROR_ACCESS_DENIED || code == ERROR_SHARING_VIOLATION ||
                    code == ERROR_ALLOTTED_SPACE_EXCEEDED || code == ERROR_CANT_ACCESS_FILE ||
                    code == ERROR_INVALID_NAME;

    if (step->entry && cordon_is_gone(code))
        return true;
    passable &= step->entry && !matters;
    AcquireSRWLockExclusive(&run->lock);
    if (passable && !run->job->skipped++) {
        run->job->first_skipped = path_of_step(run, step);
    } else if (!passable && run->status == CORDON_OK) {
        const char *path = path_of_step(run, step);

        SetLastError(code);
        run->status = cordon_fail_to_edit(run->error,
                                          !run->job->added.count ? "take the marks off"
                                          : matters              ? "protect"
                                                                 : "mark",
                                          path);
    }
    ReleaseSRWLockExclusive(&run->lock);
    return passable;
}

static bool rewrite(pass *run, HANDLE object, const walk_step *step, const marking *how)
{
    workbench *bench = step->bench;

    cordon_strip_marks(&bench->found, &bench->own);
    if (!cordon_add_marks(&bench->found, &bench->own, how, &bench->wanted))
        return false;
    if (!cordon_descriptor_changes(&bench->found, &bench->wanted))
        return true;
    if (!cordon_edit(object, step->name, bench))
        return false;
    InterlockedIncrement64((volatile LONG64 *)&run->job->changed);
    return true;
}

/* Under a lock, or two of its names could be rewritten in the wrong order. */
static bool rewrite_linked(pass *run, HANDLE object, const walk_step *step,
                           const object_facts *facts, marking how)
{
    descriptor *found = &step->bench->found;

    AcquireSRWLockExclusive(&run->link_lock);
    bool done = cordon_read_descriptor(object, found);
    how.is_shared = !cordon_count_link(&run->links, facts, step);
    how.stays_hidden = done && how.is_shared && cordon_has_kind(found, MARK_DENY_ALL) &&
                       found->label.policy == NO_ACCESS && run->job->dropped.kind != ANCHOR_HIDE &&
                       !run->job->drops_hidden;
    done = done && rewrite(run, object, step, &how);
    ReleaseSRWLockExclusive(&run->link_lock);
    return done;
}

static void note_program(pass *run, const walk_step *step)
{
    AcquireSRWLockExclusive(&run->lock);
    LIST_PUSH(run->book->memory, run->job->programs, path_of_step(run, step));
    ReleaseSRWLockExclusive(&run->lock);
}

static bool visit_object(pass *run, HANDLE object, walk_step *step)
{
    descriptor *found = &step->bench->found;
    object_facts facts;

    if (!cordon_inspect_listed(object, step->entry, &facts) ||
        !cordon_read_descriptor(object, found))
        return fall_short(run, step, must_shut(run, step->anchors, NULL));

    uint64_t key = cordon_file_key(run->volume, facts.id);
    if (!step->entry && key != run->job->key)
        return cordon_failing(ERROR_FILE_INVALID) || fall_short(run, step, true);
    if (step->entry && cordon_entry_is_link(step->entry) && !facts.is_link)
        return true; /* not what was listed */

    marking how = {.above = step->anchors,
                   .anchors = with_own_anchors(run, step->anchors, key, found),
                   .unfinished = run->finishing ? (mark_list){0} : run->job->added,
                   .by_administrator = run->elevated,
                   .is_folder = facts.is_folder && !facts.is_link,
                   .is_program = !facts.is_folder && !facts.is_link &&
                                 cordon_is_program(step->name.text, step->name.length)};
    if (how.is_folder && step->entry && how.anchors == how.above &&
        cordon_clear_placeholder(step->name, found))
        return true;
    if (how.is_program)
        note_program(run, step);

    step->anchors = how.anchors;
    bool done = facts.link_count > 1 && !facts.is_folder
                    ? rewrite_linked(run, object, step, &facts, how)
                    : rewrite(run, object, step, &how);
    if (!done && !fall_short(run, step, must_shut(run, how.anchors, found)))
        return false;
    if (!how.is_folder || run->finishing || key == run->private_keys[0] ||
        key == run->private_keys[1])
        return true;
    step->folder = cordon_open_listing(object);
    return step->folder || fall_short(run, step, must_shut(run, how.anchors, NULL));
}

static bool visit(walk *self, walk_step *step)
{
    pass *run = (pass *)self;
    HANDLE object = cordon_open_to_edit(step->name);
    bool goes_on = object ? visit_object(run, object, step)
                          : fall_short(run, step, must_shut(run, step->anchors, NULL));

    cordon_close(&object);
    return goes_on;
}

/* The anchors above `path`, read from its parents. One that cannot be read has none of ours. */
static const scope *anchors_above(pass *run, const char *path, descriptor *found)
{
    arena *memory = run->book->memory;
    const scope *anchors = NULL;
    text_list parents = {0};

    while (*cordon_path_name(path)) {
        path = cordon_path_parent(memory, path);
        LIST_PUSH(memory, parents, path);
    }
    while (parents.count--) {
        HANDLE folder = cordon_open(cordon_name_of_path(memory, parents.items[parents.count]),
                                    READ_CONTROL | FILE_READ_ATTRIBUTES, SHARE_ALL);
        object_facts facts;

        if (folder && cordon_read_descriptor(folder, found) && cordon_inspect(folder, &facts)) {
            uint64_t key = cordon_file_key(run->volume, facts.id);

            /* A trial's tree starts afresh. */
            anchors =
                key == run->private_keys[0] ? NULL : with_own_anchors(run, anchors, key, found);
        }
        cordon_close(&folder);
    }
    return anchors;
}

static identity identify_path(arena *memory, const char *path)
{
    HANDLE object = cordon_open(cordon_name_of_path(memory, path),
                                FILE_READ_ATTRIBUTES | SYNCHRONIZE, SHARE_ALL);
    identity who = {0};

    if (object)
        cordon_identify(object, &who);
    cordon_close(&object);
    return who;
}

static cordon_status run_pass(pass *run, workbench *bench)
{
    arena *memory = run->book->memory;
    remarking *job = run->job;
    walk_step top = {.name = cordon_name_of_path(memory, job->path), .bench = bench};

    run->elevated = cordon_is_administrator();
    run->volume = identify_path(memory, job->path).volume;
    run->private_keys[0] = identify_path(memory, cordon_state_path(run->book, "temp")).key;
    run->private_keys[1] = identify_path(memory, cordon_state_path(run->book, "cache")).key;
    top.anchors = anchors_above(run, job->path, &bench->found);
    if (cordon_is_listed(&job->added, (mark){ANCHOR_ROOT, job->key, 0}) &&
        cordon_is_sealed(top.anchors))
        return cordon_fail(run->error, CORDON_REFUSED,
                           "%s cannot be a root: it is inside a path that other runs protect or "
                           "hide; `cordon status` lists their marks and `cordon revoke` ends them",
                           job->path);
    if (visit(&run->base, &top) && top.folder &&
        !cordon_walk(&run->base, top.folder, top.anchors) && run->status == CORDON_OK)
        return cordon_fail_code(run->error, run->base.code, "list all that is in", job->path);
    job->count += (uint64_t)run->base.count + 1;
    return run->status == CORDON_OK ? cordon_check_memory(memory, run->error) : run->status;
}

static cordon_status remark(state_folder *book, remarking *job, bool finishing, cordon_error *error)
{
    pass run = {
        {visit, job->listener, job->path, 0, 0}, job, book, .finishing = finishing, .error = error};
    workbench *bench = malloc(sizeof(*bench));

    if (!bench)
        return cordon_fail(error, CORDON_FAILED, "out of memory");
    InitializeSRWLock(&run.lock);
    InitializeSRWLock(&run.link_lock);

    cordon_status status = run_pass(&run, bench);
    cordon_arena_free(&run.links.memory);
    free(bench);
    return status;
}

cordon_status cordon_remark(state_folder *book, remarking *job, cordon_error *error)
{
    return remark(book, job, false, error);
}

cordon_status cordon_set_anchor(state_folder *book, const char *path, mark anchor,
                                cordon_error *error)
{
    remarking job = {.path = path, .key = anchor.key, .added = {&anchor, 1, 1}};

    return remark(book, &job, true, error);
}
