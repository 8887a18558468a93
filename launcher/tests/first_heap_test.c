#include <stdint.h>
#include <stdlib.h>

#include "suites.h"

void *__wrap_malloc(size_t size);
void *__wrap_calloc(size_t count, size_t size);
void *__wrap_realloc(void *block, size_t size);
void __wrap_free(void *block);

enum { BLOCKS = 64, STEPS = 4000, LARGEST = 3000 };

static int real_blocks, real_allocations;

/* Dirty, as reused memory is. */
void *__real_malloc(size_t size)
{
    void *block = size < SIZE_MAX / 2 ? malloc(size + 1) : NULL;

    real_blocks += block != NULL;
    real_allocations += block != NULL;
    return block ? memset(block, 0xAA, size) : NULL;
}

void *__real_realloc(void *block, size_t size)
{
    return block ? realloc(block, size + 1) : __real_malloc(size);
}

void __real_free(void *block)
{
    real_blocks -= block != NULL;
    free(block);
}

static void assert_filled(const unsigned char *block, size_t size, size_t value)
{
    size_t same = 0;

    while (same < size && block[same] == value)
        same++;
    ck_assert_uint_eq(same, size);
}

START_TEST(blocks_keep_their_contents_while_the_store_runs_out)
{
    unsigned char *blocks[BLOCKS] = {NULL};
    size_t sizes[BLOCKS] = {0};
    unsigned seed = 1;

    for (int step = 0; step < STEPS; step++) {
        size_t slot = (size_t)rand_r(&seed) % BLOCKS, size = (size_t)rand_r(&seed) % LARGEST;

        assert_filled(blocks[slot], sizes[slot], slot + 1);
        if (step % 3 == 2) {
            blocks[slot] = __wrap_realloc(blocks[slot], size);
            assert_filled(blocks[slot], size < sizes[slot] ? size : sizes[slot], slot + 1);
        } else {
            __wrap_free(blocks[slot]);
            blocks[slot] = step % 3 ? __wrap_calloc(size, 1) : __wrap_malloc(size);
            assert_filled(blocks[slot], step % 3 ? size : 0, 0);
        }
        ck_assert(blocks[slot] && (uintptr_t)blocks[slot] % 16 == 0);
        ck_assert(step > 1 || real_allocations == 0);
        memset(blocks[slot], (int)slot + 1, sizes[slot] = size);
    }
    for (size_t slot = 0; slot < BLOCKS; slot++)
        __wrap_free(blocks[slot]);
    ck_assert_int_gt(real_allocations, STEPS / 2);
    ck_assert_int_eq(real_blocks, 0);
}
END_TEST

START_TEST(sizes_that_overflow_are_refused)
{
    ck_assert_ptr_null(__wrap_malloc(SIZE_MAX));
    ck_assert_ptr_null(__wrap_calloc(SIZE_MAX / 2 + 2, 2));
}
END_TEST

TCase *first_heap_cases(void)
{
    TCase *cases = tcase_create("first heap");

    tcase_add_test(cases, blocks_keep_their_contents_while_the_store_runs_out);
    tcase_add_test(cases, sizes_that_overflow_are_refused);
    return cases;
}
