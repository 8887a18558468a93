/*
 * A program with a lowered label starts lowered, whoever starts it; without that label, a command
 * cannot rebuild it. So a root's programs carry it only while commands run there. Whatever fails
 * here leaves a program closed, or lowered until the next sweep.
 */
#include "win/state/state.h"

#include <string.h>

void cordon_find_programs(state_folder *state, tree_editor *editor, record *root, const char *path,
                          program_labels wanted)
{
    tree_edit edit = {.path = path, .extent = EXTENT_PROGRAMS, .programs = wanted};
    cordon_error ignored;

    if (cordon_apply(editor, &edit, &ignored) != CORDON_OK)
        root->flags |= RECORD_RESCAN;
    for (size_t i = 0; i < edit.found_programs.count; i++) {
        const char *program = edit.found_programs.items[i];

        LIST_PUSH(state->memory, root->programs,
                  cordon_copy(state->memory, program, strlen(program)));
    }
}

bool cordon_label_programs(state_folder *state, tree_editor *editor, record *root,
                           program_labels wanted)
{
    cordon_error ignored;

    for (size_t i = 0; !(root->flags & RECORD_RESCAN) && i < root->programs.count; i++) {
        tree_edit edit = {.path = root->programs.items[i], .programs = wanted};

        /* A program that has gone may have been moved. */
        if (cordon_apply(editor, &edit, &ignored) != CORDON_OK ||
            (!edit.found_programs.count && !edit.skipped && wanted == PROGRAMS_LOWERED))
            root->flags |= RECORD_RESCAN;
    }
    if (!(root->flags & RECORD_RESCAN))
        return false;
    root->flags &= ~(uint32_t)RECORD_RESCAN;
    root->programs = (text_list){0};
    cordon_find_programs(state, editor, root, root->path, wanted);
    cordon_sort_paths(&root->programs);
    return true;
}
