/*
 * Memory that is freed all at once. Failure is sticky: from then on every string is "" and every
 * list stays as it is, so a caller checks `failed` once, before it acts on what it built.
 */
#ifndef CORDON_ARENA_H
#define CORDON_ARENA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if defined(__MINGW32__)
#define PRINTF_LIKE(index) __attribute__((format(__MINGW_PRINTF_FORMAT, index, (index) + 1)))
#include <stdio.h>
#elif defined(__GNUC__)
#define PRINTF_LIKE(index) __attribute__((format(printf, index, (index) + 1)))
#else
#define PRINTF_LIKE(index)
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

typedef struct arena {
    struct arena_block *blocks;
    bool failed;
} arena;

/* Zeroed memory, or NULL. */
void *cordon_alloc(arena *memory, size_t size);
const char *cordon_copy(arena *memory, const char *text, size_t length);
/* The two texts with `joint` between them, unless that is NUL. Much quicker than a format. */
const char *cordon_join(arena *memory, const char *left, char joint, const char *right);
const char *cordon_format(arena *memory, const char *format, ...) PRINTF_LIKE(2);
void cordon_arena_free(arena *memory);

#define LIST(type)                                                                                 \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

typedef LIST(const char *) text_list;

/* `items` is the address of a list's pointer. */
bool cordon_list_grow(arena *memory, void *items, size_t count, size_t *capacity, size_t size);

/* Lists always keep one zeroed item past their end, so a list of pointers ends with NULL. */
#define LIST_PUSH(memory, list, item)                                                              \
    (cordon_list_grow(memory, &(list).items, (list).count, &(list).capacity,                       \
                      sizeof(*(list).items))                                                       \
         ? (void)((list).items[(list).count++] = (item))                                           \
         : (void)0)

/* A 64-bit digest for naming things, continued from `seed`. It resists accidents, not attacks. */
uint64_t cordon_digest(uint64_t seed, const void *bytes, size_t size);

#endif
