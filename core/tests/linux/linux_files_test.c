/* The Linux answers about paths, and removing what a hostile command may have built. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "suites.h"
#include "base/base.h"

START_TEST(absolute_paths_keep_only_what_the_disk_must_decide)
{
    ck_assert_str_eq(cordon_absolute(&test_memory, "/a", "./b//c/"), "/a/b/c");
    ck_assert_str_eq(cordon_absolute(&test_memory, "/a", "/link/../c"), "/link/../c");
    ck_assert_str_eq(cordon_absolute(&test_memory, "/", "."), "/");
}
END_TEST

START_TEST(projects_may_lie_below_some_system_folders)
{
    ck_assert(cordon_is_system_folder(&test_memory, "/etc/ssh"));
    ck_assert(cordon_is_system_folder(&test_memory, "/var"));
    ck_assert(cordon_is_system_folder(&test_memory, "/dev/shm"));
    ck_assert(!cordon_is_system_folder(&test_memory, "/dev/shm/app"));
    ck_assert(!cordon_is_system_folder(&test_memory, "/usr/src/app"));
}
END_TEST

START_TEST(removal_copes_with_depth_and_modes_and_follows_no_link)
{
    const char *kept = scratch_file("outside/kept", "text");
    int folder = open(scratch_folder("tree"), O_PATH);

    for (int depth = 0; depth < 3000; depth++) {
        ck_assert_int_eq(symlinkat(scratch("outside"), folder, "link"), 0);
        ck_assert_int_eq(mkdirat(folder, "next", 0700), 0);

        int next = openat(folder, "next", O_PATH);
        ck_assert_int_eq(fchmodat(folder, ".", 0, 0), 0);
        close(folder);
        folder = next;
    }
    close(folder);
    ck_assert(cordon_remove(scratch("tree")));
    ck_assert_int_eq(cordon_file_kind(scratch("tree")), FILE_IS_MISSING);
    ck_assert_int_eq(cordon_file_kind(kept), FILE_IS_OTHER);
}
END_TEST

START_TEST(reading_never_waits_for_a_pipe)
{
    size_t size;

    ck_assert_int_eq(mkfifo(scratch("pipe"), 0600), 0);
    ck_assert_ptr_null(cordon_read_file(&test_memory, scratch("pipe"), 10, &size));
}
END_TEST

Suite *linux_files_suite(void)
{
    return scratch_suite("linux_files",
                         (const TTest *[]){absolute_paths_keep_only_what_the_disk_must_decide,
                                           projects_may_lie_below_some_system_folders,
                                           removal_copes_with_depth_and_modes_and_follows_no_link,
                                           reading_never_waits_for_a_pipe, NULL});
}
