/*
 * A file keeps its descriptor when it is moved. So a guarded folder can come to hold open files,
 * and a root closed ones. A move changes the time of the file and of its new folder.
 */
#include "win/acl/acl.h"

/* Every launch pays for listing the top of a root. */
enum { WIDEST_TOP = 500, MOST_ENTRIES = 5000 };

typedef struct audit {
    walk base;
    mark anchor;
    uint64_t since;
} audit;

static bool visit(walk *self, walk_step *step)
{
    const audit *job = (const audit *)self;
    descriptor *found = &step->bench->found;

    if ((uint64_t)step->entry->ChangeTime.QuadPart < job->since ||
        (cordon_entry_is_link(step->entry) && job->anchor.kind == ANCHOR_HIDE))
        return true;

    HANDLE object = cordon_open(step->name, READ_CONTROL, SHARE_ALL);
    if (!object)
        return cordon_is_gone(GetLastError());

    bool sound = cordon_read_descriptor(object, found) && cordon_is_marked_for(found, job->anchor);
    if (sound && (step->entry->FileAttributes & FILE_ATTRIBUTE_DIRECTORY) &&
        !cordon_entry_is_link(step->entry)) {
        step->folder = cordon_open_listing(object);
        sound = step->folder != NULL; /* what cannot be listed can still be opened by name */
    }
    cordon_close(&object);
    return sound;
}

bool cordon_audit(HANDLE folder, mark anchor, uint64_t since)
{
    audit job = {{.visit = visit}, anchor, since};
    HANDLE open = cordon_open_listing(folder);

    return open && cordon_walk(&job.base, open, NULL);
}

typedef struct stray_search {
    walk base;
    uint64_t root, since;
    strays *found;
    arena *memory;
    volatile LONG at_top;
    SRWLOCK lock;
} stray_search;

static bool visit_for_strays(walk *self, walk_step *step)
{
    stray_search *job = (stray_search *)self;
    descriptor *found = &step->bench->found;
    bool is_at_top = !step->parent_id;

    if ((is_at_top && InterlockedIncrement(&job->at_top) > WIDEST_TOP) ||
        self->count > MOST_ENTRIES)
        return false;
    if ((uint64_t)step->entry->ChangeTime.QuadPart < job->since ||
        cordon_entry_is_link(step->entry))
        return true;

    HANDLE object = cordon_open(step->name, READ_CONTROL, SHARE_ALL);
    if (object && cordon_read_descriptor(object, found) && !cordon_has_kind(found, MARK_DENY_ALL) &&
        found->label.policy != MADE_BY_CORDON) {
        if (!cordon_has_mark(found, (mark){MARK_GRANT, job->root, 0})) {
            AcquireSRWLockExclusive(&job->lock);
            const char *path = cordon_path_of_name(job->memory, step->name);
            if (path)
                LIST_PUSH(job->memory, *job->found,
                          ((stray){path, (uint64_t)step->entry->FileId.QuadPart}));
            ReleaseSRWLockExclusive(&job->lock);
        } else if (is_at_top && (step->entry->FileAttributes & FILE_ATTRIBUTE_DIRECTORY)) {
            step->folder = cordon_open_listing(object);
        }
    }
    cordon_close(&object);
    return true;
}

bool cordon_find_strays(arena *memory, HANDLE root, uint64_t key, uint64_t since, strays *found)
{
    stray_search job = {{.visit = visit_for_strays}, key, since, found, memory, 0, SRWLOCK_INIT};
    HANDLE open = cordon_open_listing(root);

    if (open)
        cordon_walk(&job.base, open, NULL);
    return job.at_top <= WIDEST_TOP;
}
