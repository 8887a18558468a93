#include "suites.h"

START_TEST(shared_locks_exclude_only_an_exclusive_one)
{
    file_lock first, second, writer;

    ck_assert_int_eq(cordon_lock_file(&first, scratch("lock"), LOCK_SHARED, 0), LOCK_HELD);
    ck_assert_int_eq(cordon_lock_file(&second, scratch("lock"), LOCK_SHARED, 0), LOCK_HELD);
    cordon_unlock_file(&first);
    ck_assert_int_eq(cordon_lock_file(&writer, scratch("lock"), LOCK_EXCLUSIVE, 20), LOCK_BUSY);
    cordon_unlock_file(&second);
    ck_assert_int_eq(cordon_lock_file(&writer, scratch("lock"), LOCK_EXCLUSIVE, 0), LOCK_HELD);
    ck_assert_int_eq(cordon_lock_file(&first, scratch("lock"), LOCK_SHARED, 0), LOCK_BUSY);
    cordon_unlock_file(&writer);
}
END_TEST

START_TEST(its_holder_can_remove_the_file)
{
    file_lock lock;

    ck_assert_int_eq(cordon_lock_file(&lock, scratch("lock"), LOCK_EXCLUSIVE, 0), LOCK_HELD);
    ck_assert(cordon_remove(scratch("lock")));
    cordon_unlock_file(&lock);
    ck_assert_int_eq(cordon_file_kind(scratch("lock")), FILE_IS_MISSING);
    ck_assert_int_eq(cordon_lock_file(&lock, scratch("none/lock"), LOCK_SHARED, 0), LOCK_FAILED);
}
END_TEST

Suite *file_lock_suite(void)
{
    const TTest *tests[] = {shared_locks_exclude_only_an_exclusive_one,
                            its_holder_can_remove_the_file, NULL};

    return scratch_suite("file_lock", tests);
}
