#include "win/state/state.h"

#include <stdlib.h>
#include <string.h>

#include "base/base.h"

/* Roots can nest, and a command may still be running in the other one. */
static bool is_used_elsewhere(state_folder *book, const descriptor *found, uint64_t root)
{
    FOR_EACH_ACE (entry, found->dacl) {
        mark grant = ace_mark(entry);

        if (grant.kind == MARK_GRANT && grant.key != root && cordon_in_use(book, grant.key))
            return true;
    }
    return false;
}

static void label_program(state_folder *book, HANDLE program, object_name name, uint64_t root,
                          bool lowered, workbench *bench)
{
    const descriptor *found = &bench->found;

    /* A path can be made to lead anywhere, but only a file of this root has its grant. */
    if (!cordon_read_descriptor(program, &bench->found) ||
        lowered == (found->label.level == SANDBOX_LEVEL) ||
        (lowered ? !cordon_has_mark(found, (mark){MARK_GRANT, root, 0})
                 : is_used_elsewhere(book, found, root)))
        return;
    cordon_strip_marks(found, &bench->own);
    bench->wanted.control = found->control;
    bench->wanted.dacl = found->dacl;
    bench->wanted.label = cordon_granted_label(&bench->own, lowered);
    cordon_edit(program, name, bench);
}

bool cordon_label_programs(state_folder *book, record *root, bool lowered, workbench *bench)
{
    text_list *programs = &root->programs;
    size_t kept = 0, listed = programs->count;

    for (size_t i = 0; i < listed; i++) {
        object_name name = cordon_name_of_path(book->memory, programs->items[i]);
        HANDLE program = cordon_open_to_edit(name);

        if (program || !cordon_is_gone(GetLastError()))
            programs->items[kept++] = programs->items[i];
        if (program)
            label_program(book, program, name, root->anchor.key, lowered, bench);
        cordon_close(&program);
    }
    programs->count = kept;
    return kept == listed;
}

typedef struct search {
    walk base;
    arena *memory;
    text_list *programs;
    SRWLOCK lock;
} search;

static bool visit(walk *self, walk_step *step)
{
    search *job = (search *)self;

    if (cordon_entry_is_link(step->entry))
        return true;
    if (step->entry->FileAttributes & FILE_ATTRIBUTE_DIRECTORY) {
        step->folder =
            cordon_open(step->name, FILE_LIST_DIRECTORY | READ_CONTROL | SYNCHRONIZE, SHARE_ALL);
        if (step->folder && cordon_read_descriptor(step->folder, &step->bench->found) &&
            cordon_clear_placeholder(step->name, &step->bench->found))
            cordon_close(&step->folder);
    } else if (cordon_is_program(step->name.text, step->name.length)) {
        AcquireSRWLockExclusive(&job->lock);
        const char *path = cordon_path_of_name(job->memory, step->name);
        if (path)
            LIST_PUSH(job->memory, *job->programs, path);
        ReleaseSRWLockExclusive(&job->lock);
    }
    return true;
}

void cordon_find_programs(arena *memory, const char *folder, text_list *programs)
{
    search job = {{.visit = visit}, memory, programs, SRWLOCK_INIT};
    HANDLE top = cordon_open_exactly(memory, folder, FILE_LIST_DIRECTORY | SYNCHRONIZE, SHARE_ALL);

    if (top)
        cordon_walk(&job.base, top, NULL);
}
