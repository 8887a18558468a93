/* A cache is cache/DIGEST in the state folder. Beside it, DIGEST.workspace holds its owner's path.
 */
#include "state/state.h"

#include <inttypes.h>
#include <string.h>

#include "base/base.h"

enum { PATH_LIMIT = 128 * 1024 };

const char *cordon_cache_path(arena *memory, const char *state, const char *workspace)
{
    uint64_t digest = cordon_hash(0, workspace, strlen(workspace));

    return cordon_path_join(memory, cordon_path_join(memory, state, "cache"),
                            cordon_format(memory, "%016" PRIx64, digest));
}

static const char *owner_file(arena *memory, const char *cache)
{
    return cordon_format(memory, "%s.workspace", cache);
}

cordon_status cordon_cache_register(run_plan *plan, cordon_error *error)
{
    const char *owner = owner_file(&plan->memory, plan->cache);
    size_t size = strlen(plan->workspace);

    if (cordon_file_size(owner) == (int64_t)size)
        return CORDON_OK;
    if (cordon_make_folders(cordon_path_parent(&plan->memory, plan->cache)) &&
        cordon_replace_file(owner, plan->workspace, size, 0))
        return CORDON_OK;
    cordon_fail_os(error, "write Cordon's state at", owner);
    return cordon_file_size(owner) == (int64_t)size ? CORDON_OK : error->status;
}

static text_list all_caches(arena *memory, const char *state)
{
    const char *folder = cordon_path_join(memory, state, "cache");
    text_list names = {0}, caches = {0};

    cordon_list_folder(memory, folder, SIZE_MAX, &names);
    for (size_t i = 0; i < names.count; i++) {
        if (!strchr(names.items[i], '.'))
            LIST_PUSH(memory, caches, cordon_path_join(memory, folder, names.items[i]));
    }
    return caches;
}

static cordon_fact describe(arena *memory, const char *cache, cordon_topic topic)
{
    const char *owner = owner_file(memory, cache);
    size_t size = 0;
    const char *workspace = cordon_read_file(memory, owner, PATH_LIMIT, &size);

    return (cordon_fact){.topic = topic,
                         .subject = workspace && size ? workspace : cache,
                         .state_code = CORDON_IS_CACHE,
                         .reason = cordon_format(memory, "kept until revoked, in %s", cache),
                         .time = cordon_file_time(owner)};
}

/* Every workspace has one from its first run on, but an empty one is not worth a mention. */
static bool is_used(arena *memory, const char *cache)
{
    text_list names = {0};

    return !cordon_list_folder(memory, cache, 1, &names) || names.count;
}

void cordon_cache_list(const char *state, const fact_listener *listener)
{
    arena memory = {0};
    text_list caches = all_caches(&memory, state);

    for (size_t i = 0; i < caches.count; i++) {
        if (is_used(&memory, caches.items[i]))
            cordon_notify(listener, describe(&memory, caches.items[i], CORDON_FACT_TRACE));
    }
    cordon_arena_free(&memory);
}

cordon_status cordon_cache_remove(const char *state, const char *workspace,
                                  const fact_listener *listener, cordon_error *error)
{
    arena memory = {0};
    text_list caches = all_caches(&memory, state);
    const char *wanted = workspace ? cordon_cache_path(&memory, state, workspace) : NULL;
    cordon_status status = cordon_check_memory(&memory, error);

    for (size_t i = 0; i < caches.count; i++) {
        const char *cache = caches.items[i];

        if (wanted && !cordon_same_name(cache, wanted))
            continue;

        cordon_fact fact = describe(&memory, cache, CORDON_FACT_REVOKED);
        bool was_used = is_used(&memory, cache);
        if (!cordon_remove(cache) || !cordon_remove(owner_file(&memory, cache)))
            status = cordon_fail_os(error, "remove the cache", cache);
        else if (was_used)
            cordon_notify(listener, fact);
    }
    cordon_arena_free(&memory);
    return status;
}
