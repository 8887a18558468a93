/*
 * musl's allocator maps and unmaps pages for each size it meets, which costs a launch a twentieth
 * of its time. So the linker sends the allocations here, where the first few come from a fixed
 * store that is never reused. musl serves all the rest.
 */
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

void *__real_malloc(size_t size);
void *__real_realloc(void *block, size_t size);
void __real_free(void *block);

enum { STORE_SIZE = 256 * 1024, ALIGNMENT = 16 };

typedef struct stored {
    size_t size;
    _Alignas(ALIGNMENT) char block[];
} stored;

static _Alignas(ALIGNMENT) char store[STORE_SIZE];
static atomic_size_t used;

static bool is_stored(const void *block)
{
    return (uintptr_t)block - (uintptr_t)store < STORE_SIZE;
}

void *__wrap_malloc(size_t size)
{
    if (size >= STORE_SIZE || used >= STORE_SIZE)
        return __real_malloc(size);

    size_t room = sizeof(stored) + (size / ALIGNMENT + 1) * ALIGNMENT;
    size_t start = atomic_fetch_add(&used, room);
    if (start + room > STORE_SIZE)
        return __real_malloc(size);

    stored *made = (void *)(store + start);
    made->size = size;
    return made->block;
}

void *__wrap_calloc(size_t count, size_t size)
{
    size_t total = size && count > SIZE_MAX / size ? SIZE_MAX : count * size;
    void *block = __wrap_malloc(total);

    return block && !is_stored(block) ? memset(block, 0, total) : block;
}

void *__wrap_realloc(void *block, size_t size)
{
    if (!is_stored(block))
        return __real_realloc(block, size);

    size_t old_size = ((stored *)block - 1)->size;
    void *moved = __wrap_malloc(size);
    return moved ? memcpy(moved, block, old_size < size ? old_size : size) : NULL;
}

void __wrap_free(void *block)
{
    if (!is_stored(block))
        __real_free(block);
}
