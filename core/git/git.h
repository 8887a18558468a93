/* Git's config syntax, as in .gitmodules. The text is untrusted; bad lines are passed over. */
#ifndef CORDON_GIT_H
#define CORDON_GIT_H

#include "base/base.h"

typedef struct git_entry {
    const char *subsection; /* "" if there is none */
    const char *value;
} git_entry;

typedef LIST(git_entry) git_entries;

/* Every value of `key` in sections named `section`. Give both in lower case. */
git_entries cordon_git_config(arena *memory, const char *text, const char *section,
                              const char *key);

/* The path in a `.git` or `commondir` file, after `prefix`; NULL if it holds none. */
const char *cordon_git_pointer(arena *memory, const char *text, const char *prefix);

#endif
