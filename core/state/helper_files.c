#include "state/state.h"

#include "state/embedded.h"
#include "base/base.h"

/* git gets the last by name, because Git for Windows puts its own ssh first in PATH. */
static const char *const stubs[] = {"ssh", "scp", "sftp", "cordon-offline"};

const char *cordon_tools_name(void)
{
    return cordon_embedded_name;
}

static const char *program_in(run_plan *plan, const char *folder, const char *name)
{
    return cordon_path_join(
        &plan->memory, folder,
        cordon_format(&plan->memory, "%s%s", name, cordon_system.program_suffix));
}

const char *cordon_tools_helper(run_plan *plan)
{
    return program_in(plan, plan->tools, "cordon-helper");
}

const char *cordon_tools_stubs(arena *memory, const run_plan *plan)
{
    return cordon_path_join(memory, plan->tools, "bin");
}

const char *cordon_tools_python(arena *memory, const run_plan *plan)
{
    return cordon_path_join(memory, plan->tools, "python");
}

/* The size shows a file that a crash or a cleaner has cut short or taken. */
static cordon_status install(run_plan *plan, const char *path, const embedded_file *file,
                             cordon_error *error)
{
    if (cordon_file_size(path) == (int64_t)file->size)
        return CORDON_OK;
    if (!cordon_make_folders(cordon_path_parent(&plan->memory, path)) ||
        !cordon_replace_file(path, file->bytes, file->size, WRITE_PROGRAM)) {
        cordon_fail_os(error, "write Cordon's state at", path);
        /* Another run may have written it, and be running it, by now. */
        if (cordon_file_size(path) != (int64_t)file->size)
            return error->status;
    }
    return CORDON_OK;
}

cordon_status cordon_tools_install(run_plan *plan, cordon_error *error)
{
    arena *memory = &plan->memory;

    TRY(install(plan, cordon_tools_helper(plan), &cordon_embedded_helper, error));
    for (size_t i = 0; !plan->network && i < COUNT_OF(stubs); i++)
        TRY(install(plan, program_in(plan, cordon_tools_stubs(memory, plan), stubs[i]),
                    &cordon_embedded_helper, error));
    if (cordon_embedded_python.size)
        TRY(install(plan,
                    cordon_path_join(memory, cordon_tools_python(memory, plan), "sitecustomize.py"),
                    &cordon_embedded_python, error));

    for (size_t i = 0; i < plan->restricted.count; i++) {
        restricted_path *guard = &plan->restricted.items[i];

        if (guard->found == FILE_IS_MISSING && cordon_path_within(plan->state, guard->path))
            guard->found = FILE_IS_FOLDER;
    }
    return cordon_check_memory(memory, error);
}
