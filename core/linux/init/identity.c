/* Who the command is: the same user, with no power but root's over the files of other users. */
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>

#include "linux/descriptor.h"
#include "linux/launch.h"

/* No use against a read-only mount, and root needs them in a workspace that another user owns. */
#define FILE_POWERS (1U << CAP_CHOWN | 1U << CAP_DAC_OVERRIDE | 1U << CAP_FOWNER | 1U << CAP_FSETID)

static bool write_setting(arena *memory, pid_t init, const char *name, const char *text)
{
    SCOPED int file = open(cordon_format(memory, "/proc/%d/%s", init, name), O_WRONLY | O_CLOEXEC);

    return file >= 0 && write(file, text, strlen(text)) > 0;
}

/* Maps to itself every id that the host has. */
static const char *whole_map(arena *memory, const char *name)
{
    SCOPED int file = open(cordon_format(memory, "/proc/self/%s", name), O_RDONLY | O_CLOEXEC);
    char ranges[4096] = "", *next = ranges;
    const char *map = "";

    if (read(file, ranges, sizeof(ranges) - 1) < 0)
        return map;
    for (;;) {
        unsigned long first = strtoul(next, &next, 10);
        (void)strtoul(next, &next, 10);
        unsigned long count = strtoul(next, &next, 10);

        if (!count)
            return map;
        map = cordon_format(memory, "%s%lu %lu %lu\n", map, first, first, count);
    }
}

/* Only in a container with a user namespace of its own does root lack some of the ids. */
static bool map_all(arena *memory, pid_t init, const char *name)
{
    return geteuid() == 0 && (write_setting(memory, init, name, "0 0 4294967295") ||
                              write_setting(memory, init, name, whole_map(memory, name)));
}

static bool map_own(arena *memory, pid_t init, const char *name, unsigned own)
{
    return write_setting(memory, init, name, cordon_format(memory, "%u %u 1", own, own));
}

bool cordon_identity_map(arena *memory, pid_t init)
{
    return (map_all(memory, init, "uid_map") || map_own(memory, init, "uid_map", geteuid())) &&
           (map_all(memory, init, "gid_map") || (write_setting(memory, init, "setgroups", "deny") &&
                                                 map_own(memory, init, "gid_map", getegid())));
}

/*
 * Init's one further power reads the paths of a rename. The command cannot trace a process that has
 * more than it has itself, and no_new_privs keeps exec from handing it any back.
 */
void cordon_identity_assume(const launch *start, power wanted)
{
    uint32_t of_command = start->is_root ? FILE_POWERS : 0;
    uint32_t of_init = of_command | 1U << CAP_SYS_PTRACE;
    uint32_t to_mount = of_init | FILE_POWERS | 1U << CAP_SYS_ADMIN;
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[2] = {
        {.effective = wanted == POWER_TO_MOUNT ? to_mount : of_init, .permitted = to_mount}};

    if (wanted == POWER_OF_COMMAND)
        sets[0].effective = sets[0].permitted = of_command;
    cordon_must(syscall(SYS_capset, &header, sets), "set", "capabilities");
}
