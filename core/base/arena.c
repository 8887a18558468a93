#include "base/base.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK_SIZE = 16 * 1024, ALIGNMENT = 16 };

struct arena_block {
    struct arena_block *next;
    size_t used, size, padding;
};

void *cordon_alloc(arena *memory, size_t size)
{
    struct arena_block *block = memory->blocks;

    memory->failed |= size > SIZE_MAX / 2;
    if (memory->failed)
        return NULL;
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!block || block->size - block->used < size) {
        size_t room = size > BLOCK_SIZE ? size : BLOCK_SIZE;

        /* Not cleared as a whole: each page that a launch touches costs it a fault. */
        block = malloc(sizeof(*block) + room);
        if (!block) {
            memory->failed = true;
            return NULL;
        }
        *block = (struct arena_block){.next = memory->blocks, .size = room};
        memory->blocks = block;
    }
    memory->size += size;
    block->used += size;
    return memset((char *)(block + 1) + block->used - size, 0, size);
}

const char *cordon_copy(arena *memory, const char *text, size_t length)
{
    char *copy = cordon_alloc(memory, length + 1);

    return copy ? memcpy(copy, text, length) : "";
}

const char *cordon_join(arena *memory, const char *left, char joint, const char *right)
{
    size_t start = strlen(left), length = strlen(right);
    char *text = cordon_alloc(memory, start + length + 2);

    if (!text)
        return "";
    memcpy(text, left, start + 1);
    text[start] = joint;
    memcpy(text + start + (joint != '\0'), right, length + 1);
    return text;
}

const char *cordon_format_list(arena *memory, const char *format, va_list values)
{
    char draft[256];
    va_list copy;

    va_copy(copy, values);
    int length = vsnprintf(draft, sizeof(draft), format, copy);
    va_end(copy);
    if (length >= 0 && (size_t)length < sizeof(draft))
        return cordon_copy(memory, draft, (size_t)length);

    char *text = cordon_alloc(memory, length < 0 ? SIZE_MAX : (size_t)length + 1);
    if (!text)
        return "";
    (void)vsnprintf(text, (size_t)length + 1, format, values);
    return text;
}

const char *cordon_format(arena *memory, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    const char *text = cordon_format_list(memory, format, values);
    va_end(values);
    return text;
}

void cordon_arena_free(arena *memory)
{
    while (memory->blocks) {
        struct arena_block *next = memory->blocks->next;

        free(memory->blocks);
        memory->blocks = next;
    }
    *memory = (arena){0};
}

bool cordon_list_grow(arena *memory, void *items, size_t count, size_t *capacity, size_t size)
{
    void *old;

    if (count + 1 < *capacity)
        return !memory->failed;

    size_t wanted = *capacity ? *capacity * 2 : 8;
    void *grown = cordon_alloc(memory, wanted * size);
    if (!grown)
        return false;
    memcpy(&old, items, sizeof(old));
    if (count)
        memcpy(grown, old, count * size);
    memcpy(items, &grown, sizeof(grown));
    *capacity = wanted;
    return true;
}

uint64_t cordon_hash(uint64_t seed, const void *bytes, size_t size)
{
    const unsigned char *byte = bytes;
    uint64_t digest = seed ^ UINT64_C(0xcbf29ce484222325); /* FNV-1a */

    for (size_t i = 0; i < size; i++)
        digest = (digest ^ byte[i]) * UINT64_C(0x100000001b3);
    return digest;
}
