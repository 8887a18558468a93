/* Each build keeps the helper's files in a folder of its own, named after their digest. */
#include <string.h>

#include "state/state.h"

/* git gets the last by name, because Git for Windows puts its own ssh first in PATH. */
static const char *const stubs[] = {"ssh", "scp", "sftp", "cordon-offline"};

static const char *program_in(arena *memory, const char *folder, const char *name)
{
    return cordon_path_join(memory, folder,
                            cordon_join(memory, name, '\0', cordon_system.program_suffix));
}

const char *cordon_helper_program(arena *memory, const run_plan *plan)
{
    return program_in(memory, plan->helper, "cordon-helper");
}

const char *cordon_helper_git_stub(arena *memory, const run_plan *plan)
{
    return cordon_path_join(memory, plan->helper, "git");
}

/* AppLocker's default rules run nothing from the state folder, so packages ship a copy. */
const char *cordon_helper_beside(arena *memory)
{
    const char *program = ON_WINDOWS ? cordon_own_program(memory) : NULL;
    span own = cordon_embedded_helper;
    size_t size = 0;

    if (!program)
        return NULL;

    const char *path = program_in(memory, cordon_path_parent(memory, program), "cordon-helper");
    const char *bytes = cordon_read_file(memory, path, own.size + 1, &size);
    return bytes && size == own.size && memcmp(bytes, own.text, size) == 0 ? path : NULL;
}

const char *cordon_helper_stubs(arena *memory, const run_plan *plan)
{
    return cordon_path_join(memory, plan->helper, "bin");
}

const char *cordon_helper_node(arena *memory, const run_plan *plan)
{
    return cordon_path_join(memory, plan->helper, "node_proxy.cjs");
}

const char *cordon_helper_layer(arena *memory, const run_plan *plan)
{
    return cordon_path_join(memory, plan->helper, "cordon-layer.dll");
}

cordon_status cordon_helper_install(run_plan *plan, cordon_error *error)
{
    arena *memory = &plan->memory;

    TRY(cordon_install_file(cordon_helper_program(memory, plan), cordon_embedded_helper,
                            WRITE_PROGRAM, error));
    if (ON_WINDOWS && plan->commits)
        TRY(cordon_install_file(program_in(memory, cordon_helper_git_stub(memory, plan), "git"),
                                cordon_embedded_helper, WRITE_PROGRAM, error));
    for (size_t i = 0; !plan->network && i < COUNT_OF(stubs); i++)
        TRY(cordon_install_file(program_in(memory, cordon_helper_stubs(memory, plan), stubs[i]),
                                cordon_embedded_helper, WRITE_PROGRAM, error));
    if (plan->layer && cordon_embedded_layer.size)
        TRY(cordon_install_file(cordon_helper_layer(memory, plan), cordon_embedded_layer,
                                WRITE_PROGRAM, error));
    if (!plan->network && (ON_WINDOWS || plan->allowed_hosts.count))
        TRY(cordon_install_file(cordon_helper_node(memory, plan), cordon_embedded_node, 0, error));
    return cordon_check_memory(memory, error);
}

text_list cordon_other_helper_folders(arena *memory, const char *state)
{
    text_list entries = cordon_state_entries(memory, state, NULL), folders = {0};
    size_t length = strlen(cordon_helper_folder_name);
    size_t prefix = strcspn(cordon_helper_folder_name, "-") + 1;

    /* A folder and its lock each stand for the folder, in case only one of them is left. */
    for (size_t i = 0; i < entries.count; i++) {
        const char *name = cordon_path_name(entries.items[i]);

        if (strcspn(name, ".") == length && strncmp(name, cordon_helper_folder_name, prefix) == 0 &&
            strncmp(name, cordon_helper_folder_name, length) != 0)
            LIST_PUSH(memory, folders,
                      cordon_path_join(memory, state, cordon_copy(memory, name, length)));
    }
    return folders;
}

bool cordon_helper_remove(arena *memory, const char *folder)
{
    /* Windows does not delete a running program, so the folder of a daemon stays whole. */
    return cordon_remove(program_in(memory, folder, "cordon-helper")) && cordon_remove(folder);
}
