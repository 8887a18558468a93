/* In init: a /dev with only harmless devices, the temp folder, and the sandbox's own /proc. */
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>

#include "backend.h"
#include "linux/descriptor.h"
#include "linux/launch.h"
#include "linux/mounts.h"
#include "base/base.h"

static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                      "/dev/random", "/dev/urandom", "/dev/tty"};

/* `source` starts at the host's /dev, which is the current folder. */
static void add_device(const char *source, const char *path)
{
    cordon_must(mknod(path, S_IFREG, 0), "create", path);
    if (mount(source, path, NULL, MS_BIND, NULL) != 0)
        cordon_must(errno == ENOENT ? unlink(path) : -1, "mount", path);
}

/* The terminal's name is not in the new /dev/pts. ttyname finds it as /dev/console instead. */
static void add_terminal(void)
{
    static const char prefix[] = "/dev/";
    char link[] = "/proc/self/fd/0", name[64] = "";
    int stream = 0;

    while (stream < SLOT_CHANNEL && !isatty(stream))
        stream++;
    link[sizeof(link) - 2] = (char)('0' + stream);
    if (stream == SLOT_CHANNEL || readlink(link, name, sizeof(name) - 1) < 0 ||
        strncmp(name, prefix, strlen(prefix)) != 0)
        return;

    const char *terminal = name + strlen(prefix);
    struct stat named, given;
    if (lstat(terminal, &named) == 0 && fstat(stream, &given) == 0 && is_same_file(&named, &given))
        add_device(terminal, "/dev/console");
}

static void mount_processes(const launch *start)
{
    unsigned long flags = MS_NOSUID | MS_NODEV | MS_NOEXEC;
    struct statfs old;
    struct stat settings;

    /* The kernel insists on the same handling of access times as the host's /proc has. */
    cordon_must(statfs("/proc", &old), "examine", "/proc");
    flags |= old.f_flags & ST_NODIRATIME ? MS_NODIRATIME : 0;
    if (!(old.f_flags & ST_RELATIME))
        flags |= old.f_flags & ST_NOATIME ? MS_NOATIME : MS_STRICTATIME;
    /* The owner of the kernel's settings needs no capability to change them. */
    if (start->is_root || stat("/proc/sys", &settings) != 0 || settings.st_uid == geteuid())
        flags |= MS_RDONLY;
    cordon_must_be_allowed(mount("proc", "/proc", "proc", flags, NULL));
}

void cordon_devices_mount(const launch *start)
{
    static const char *const folders[] = {"/dev/pts", "/dev/shm"};
    static const struct {
        const char *path, *target;
    } links[] = {{"/dev/fd", "/proc/self/fd"},       {"/dev/stdin", "/proc/self/fd/0"},
                 {"/dev/stdout", "/proc/self/fd/1"}, {"/dev/stderr", "/proc/self/fd/2"},
                 {"/dev/ptmx", "pts/ptmx"},          {DANGLING_LINK, "/dev/missing"}};

    cordon_must(chdir("/dev"), "enter", "/dev");

    cordon_must(mount("tmpfs", "/dev", "tmpfs", MS_NOSUID | MS_NODEV, "mode=755"), "mount", "/dev");
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        add_device(cordon_path_name(devices[i]), devices[i]);
    add_terminal();
    for (size_t i = 0; i < COUNT_OF(links); i++)
        cordon_must(symlink(links[i].target, links[i].path), "create", links[i].path);
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        cordon_must(mkdir(folders[i], 0755), "create", folders[i]);
    cordon_must(mkdir(HIDDEN_FOLDER, 0), "create", HIDDEN_FOLDER);
    cordon_must(mkdir(start->temp, 0700), "create", start->temp);

    struct mount_attr usable = {.attr_set = MOUNT_ATTR_RDONLY, .attr_clr = MOUNT_ATTR_NODEV};
    SCOPED int made = cordon_must(open("/dev", O_PATH | O_CLOEXEC), "open", "/dev");
    cordon_must(set_attributes(made, usable), "protect", "/dev");
    cordon_must(mount("devpts", "/dev/pts", "devpts", MS_NOSUID | MS_NOEXEC, "ptmxmode=666"),
                "mount", "/dev/pts");
    cordon_must(mount("/dev/shm", "/dev/shm", NULL, MS_BIND, NULL), "mount", "/dev/shm");
    cordon_must(mount(NULL, "/dev/shm", NULL, MS_REMOUNT | MS_BIND | MS_NOSUID | MS_NODEV, NULL),
                "mount", "/dev/shm");
    mount_processes(start);
    cordon_must(chdir("/"), "enter", "/");
}

/* In the host. */
void cordon_backend_explain(run_plan *plan, cordon_fact *verdict)
{
    (void)plan;
    for (size_t i = 0; i < COUNT_OF(devices); i++) {
        if (strcmp(verdict->subject, devices[i]) == 0 &&
            verdict->state_code == CORDON_IS_READ_ONLY) {
            verdict->state_code = CORDON_IS_WRITABLE;
            verdict->reason = "a harmless device, which the sandbox's own /dev has too";
            verdict->remedy = NULL;
        }
    }
}
