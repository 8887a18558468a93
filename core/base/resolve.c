#include "base/base.h"

#include <string.h>

/* Links can spell out thousands of names each, and every name costs a call. */
enum { LINK_LIMIT = 40, NAME_LIMIT = 400 };

typedef struct cursor {
    const char *reached; /* exists, and holds no link */
    const char *rest;
    bool is_canonical; /* `reached` has no short name or other spelling in it */
} cursor;

static bool start_at(arena *memory, cursor *at, const char *path, const char *known)
{
    size_t prefix = cordon_local_prefix(path);

    if (known && cordon_path_within(path, known))
        *at = (cursor){known, cordon_path_below(path, known), true};
    else
        *at = (cursor){cordon_copy(memory, path, prefix), path + prefix, false};
    return prefix > 0;
}

static const char *next_part(arena *memory, const char **rest)
{
    const char separator[] = {cordon_system.separator, 0};
    size_t length = strcspn(*rest, separator);
    const char *part = cordon_copy(memory, *rest, length);

    *rest += length + strspn(*rest + length, separator);
    return part;
}

static bool is_dot(const char *part)
{
    return !*part || strcmp(part, ".") == 0;
}

static const char *step(arena *memory, const char *folder, const char *part)
{
    if (strcmp(part, "..") == 0)
        return cordon_path_parent(memory, folder);
    return is_dot(part) ? folder : cordon_path_join(memory, folder, part);
}

/* Only a system that ignores case has a second spelling for a path without links. */
static const char *true_name(arena *memory, cursor *at)
{
    if (!at->is_canonical && cordon_system.ignores_case) {
        const char *canonical = cordon_canonical(memory, at->reached);

        at->reached = canonical ? canonical : at->reached;
        at->is_canonical = true;
    }
    return at->reached;
}

/* Below a missing folder there are no links, until ".." climbs back out of it. */
static bool skip_missing(arena *memory, cursor *at, const char *part, resolved_path *result)
{
    const char separator[] = {cordon_system.separator, 0};
    const char *first = cordon_path_join(memory, true_name(memory, at), part);
    size_t length = strlen(first), depth = 1;
    char *path = cordon_alloc(memory, length + strlen(at->rest) + 2);

    result->path = path ? memcpy(path, first, length + 1) : "";
    while (path && *at->rest && depth) {
        span name = {at->rest, strcspn(at->rest, separator)};

        at->rest += name.size + strspn(at->rest + name.size, separator);
        if (cordon_span_is(name, "..")) {
            while (path[--length] != *separator)
                continue;
            depth--;
        } else if (!cordon_span_is(name, ".")) {
            path[length++] = *separator;
            memcpy(path + length, name.text, name.size);
            length += name.size;
            depth++;
        }
        path[length] = '\0';
    }
    return depth == 0;
}

/* Nothing can be reached below a link that loops or cannot be read, for as long as it stays. */
static resolved_path stuck_at_link(arena *memory, const cursor *at, resolved_path result)
{
    if (*at->rest) {
        LIST_PUSH(memory, result.links, result.path);
        result.path = cordon_path_join(memory, result.path, at->rest);
        result.kind = FILE_IS_UNKNOWN;
    }
    return result;
}

resolved_path cordon_resolve(arena *memory, const char *path, const char *known)
{
    resolved_path result = {path, FILE_IS_UNKNOWN, NULL, {0}};
    cursor at;

    if (!start_at(memory, &at, path, known))
        return result;
    result.kind = FILE_IS_FOLDER;
    for (int names = 0; *at.rest && !memory->failed; names++) {
        const char *part = next_part(memory, &at.rest);
        const char *next = step(memory, at.reached, part);

        if (names == NAME_LIMIT)
            return (resolved_path){path, FILE_IS_UNKNOWN, true_name(memory, &at), result.links};
        if (result.kind == FILE_IS_OTHER && !is_dot(part))
            result.obstacle = true_name(memory, &at);
        if (is_dot(part) || strcmp(part, "..") == 0) {
            at.reached = next;
            continue;
        }
        result.kind = cordon_file_kind(next);
        if (result.kind == FILE_IS_MISSING || result.kind == FILE_IS_UNKNOWN) {
            if (result.kind == FILE_IS_UNKNOWN && cordon_os_code() == cordon_system.denied_code)
                result.obstacle = true_name(memory, &at);
            if (!skip_missing(memory, &at, part, &result))
                return result;
            result.kind = FILE_IS_FOLDER;
            result.obstacle = NULL;
        } else if (result.kind == FILE_IS_LINK) {
            const char *target = cordon_link_target(memory, next);

            result.path = cordon_path_join(memory, true_name(memory, &at), part);
            if (!target || result.links.count == LINK_LIMIT)
                return stuck_at_link(memory, &at, result);
            LIST_PUSH(memory, result.links, result.path);
            target = cordon_absolute(memory, at.reached, target);
            result.path = target ? cordon_path_join(memory, target, at.rest) : result.path;
            result.kind = FILE_IS_UNKNOWN;
            if (!target || !start_at(memory, &at, result.path, known))
                return result;
            result.kind = FILE_IS_FOLDER;
        } else {
            at.reached = next;
            at.is_canonical = false;
        }
    }
    result.path = true_name(memory, &at);
    return result;
}

cordon_status cordon_resolve_given(arena *memory, const char *text, const char *folder,
                                   resolved_path *resolved, cordon_error *error)
{
    const char *spelled = text;

    if (text[0] == '~' && (!text[1] || text[1] == '/' || text[1] == cordon_system.separator)) {
        const char *home = cordon_user_folder(memory);

        if (!home)
            return cordon_fail(error, CORDON_INVALID, "%s: the home folder is not known", text);
        spelled = cordon_format(memory, "%s%s", home, text + 1);
    }
    if (folder)
        folder = cordon_absolute(memory, NULL, folder);

    const char *path = cordon_absolute(memory, folder, spelled);
    if (!path)
        return cordon_fail_os(error, "resolve", text);

    /* Most paths are already canonical, which one call shows. */
    const char *canonical = cordon_local_prefix(path) ? cordon_canonical(memory, path) : NULL;
    if (canonical && cordon_same_name(canonical, path))
        *resolved = (resolved_path){canonical, cordon_file_kind(canonical), NULL, {0}};
    else
        *resolved = cordon_resolve(memory, path, NULL);
    return cordon_check_memory(memory, error);
}
