#include "base/base.h"

#include <stdlib.h>
#include <string.h>

/* Canonical paths have the disk's own letter case, so folding ASCII covers the names we add. */
static int rank(char letter)
{
    if (letter == cordon_system.separator)
        return 1;
    if (cordon_system.ignores_case && letter >= 'a' && letter <= 'z')
        return letter - 'a' + 'A' + 1;
    return letter ? (unsigned char)letter + 1 : 0;
}

int cordon_compare_names(const char *left, const char *right, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        int difference = rank(left[i]) - rank(right[i]);

        if (difference || !left[i])
            return difference;
    }
    return 0;
}

int cordon_path_order(const char *left, const char *right)
{
    return cordon_compare_names(left, right, SIZE_MAX);
}

bool cordon_same_name(const char *left, const char *right)
{
    return cordon_path_order(left, right) == 0;
}

static bool ends_with_separator(const char *path)
{
    return *path && path[strlen(path) - 1] == cordon_system.separator;
}

bool cordon_path_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);

    if (cordon_compare_names(path, folder, length) != 0)
        return false;
    return !path[length] || path[length] == cordon_system.separator || ends_with_separator(folder);
}

const char *cordon_path_join(arena *memory, const char *folder, const char *name)
{
    bool needs_separator = *name && !ends_with_separator(folder);

    return cordon_join(memory, folder, needs_separator ? cordon_system.separator : '\0', name);
}

const char *cordon_path_name(const char *path)
{
    const char *last = strrchr(path, cordon_system.separator);

    return last ? last + 1 : path;
}

const char *cordon_path_parent(arena *memory, const char *path)
{
    size_t length = (size_t)(cordon_path_name(path) - path);

    return cordon_copy(memory, path, length > cordon_local_prefix(path) ? length - 1 : length);
}

const char *cordon_path_below(const char *path, const char *folder)
{
    path += strlen(folder);
    return *path == cordon_system.separator ? path + 1 : path;
}

static int compare_paths(const void *left, const void *right)
{
    return cordon_path_order(*(const char *const *)left, *(const char *const *)right);
}

void cordon_sort_paths(text_list *paths)
{
    size_t kept = 0;

    if (paths->count)
        qsort((void *)paths->items, paths->count, sizeof(*paths->items), compare_paths);
    for (size_t i = 0; i < paths->count; i++) {
        if (!kept || !cordon_same_name(paths->items[kept - 1], paths->items[i]))
            paths->items[kept++] = paths->items[i];
    }
    paths->count = kept;
}

static bool glob_match(span glob, span text, bool (*fits)(char wanted, char found))
{
    const char *pattern = glob.text, *end = glob.text + glob.size;
    const char *name = text.text, *after_star = NULL, *retry = NULL;

    while (name < text.text + text.size) {
        if (pattern < end && *pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (pattern < end && fits(*pattern, *name)) {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    while (pattern < end && *pattern == '*')
        pattern++;
    return pattern == end;
}

static bool fits_exactly(char wanted, char found)
{
    return rank(wanted) == rank(found);
}

static bool fits_loosely(char wanted, char found)
{
    return wanted == '?' || cordon_lower(wanted) == cordon_lower(found);
}

bool cordon_glob_match(const char *pattern, const char *name)
{
    return glob_match(cordon_span(pattern), cordon_span(name), fits_exactly);
}

bool cordon_wildcard_match(const char *pattern, span text)
{
    return glob_match(cordon_span(pattern), text, fits_loosely);
}

bool cordon_matches_any(const char *patterns, span text)
{
    for (const char *next = patterns; *next; next += *next == ' ') {
        span pattern = {next, strcspn(next, " ")};

        if (glob_match(pattern, text, fits_loosely))
            return true;
        next += pattern.size;
    }
    return false;
}

const char *cordon_entry_value(const char *entry, const char *name, spelling accepted)
{
    for (; *name; entry++, name++) {
        if (accepted == SPELLING_ANY ? !fits_loosely(*name, (char)(*entry == '-' ? '_' : *entry))
                                     : !fits_exactly(*name, *entry))
            return NULL;
    }
    return *entry == '=' ? entry + 1 : NULL;
}
