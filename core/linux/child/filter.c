/* In the command's process: installs the seccomp programs that filter_generator.c wrote. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "linux/descriptor.h"
#include "linux/launch.h"

#include "filter_programs.inc"

static long install(const struct sock_filter *steps, size_t count, unsigned flags)
{
    struct sock_fprog program = {(unsigned short)count, (struct sock_filter *)steps};

    /* Kernels before 5.16 would otherwise slow the command with speculation barriers. */
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags | SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                   &program);
}

void cordon_filter_install(const launch *start)
{
    cordon_must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "set", "no_new_privs");
    cordon_must(start->landlock >= LANDLOCK_SOCKETS
                    ? install(with_unix_sockets, COUNT_OF(with_unix_sockets), 0)
                    : install(without_unix_sockets, COUNT_OF(without_unix_sockets), 0),
                "install", "the seccomp filter");
}

int cordon_filter_renames(const launch *start)
{
    if (start->landlock >= LANDLOCK_RENAMES)
        return -1;
    /* This fails under another listener. Moves between folders then fail too, with EXDEV. */
    return (int)install(renames_to_init, COUNT_OF(renames_to_init),
                        SECCOMP_FILTER_FLAG_NEW_LISTENER);
}
