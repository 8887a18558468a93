/* What this kernel can enforce, how it does, and what to do when it cannot. */
#include <linux/magic.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/statfs.h>

#include "backend.h"
#include "linux/descriptor.h"
#include "base/base.h"
#include "linux/launch.h"

const bool cordon_network_is_advisory = false;

static const char no_landlock[] = "this kernel has no Landlock, or a container's filter hides it";
static const char landlock_remedy[] =
    "use Linux 5.15 or later (under Windows, WSL 2) with landlock in its lsm= boot option";

/* -1 if the kernel has no such setting. */
static long kernel_setting(const char *path)
{
    SCOPED int file = open(path, O_RDONLY | O_CLOEXEC);
    char text[32] = "";

    return file >= 0 && read(file, text, sizeof(text) - 1) > 0 ? strtol(text, NULL, 10) : -1;
}

static const char *namespace_advice(arena *memory, int code)
{
    bool is_root = geteuid() == 0;

    if (code == ENOSPC && kernel_setting("/proc/sys/user/max_user_namespaces") == 0)
        return "they are turned off; as root, run: sysctl user.max_user_namespaces=10000";
    if (code == ENOSPC)
        return "a limit in /proc/sys/user is used up; as root, raise it with sysctl";
    if (code == EINVAL || code == ENOSYS)
        return "this kernel lacks them; use Linux 5.15 or later (under Windows, WSL 2)";
    if (code != EPERM && code != EACCES)
        return NULL;
    if (!is_root && prctl(PR_GET_DUMPABLE) != 1)
        return "this process is not dumpable, as after a change of user; start Cordon from a fresh "
               "one, or call prctl(PR_SET_DUMPABLE, 1)";
    if (cordon_own_variable(memory, "CORDON"))
        return "this is already inside Cordon, which does not nest; run the command directly";
    if (!is_root && kernel_setting("/proc/sys/kernel/unprivileged_userns_clone") == 0)
        return "they are for root only; as root, run: sysctl kernel.unprivileged_userns_clone=1";
    if (prctl(PR_GET_SECCOMP) > 0)
        return "a seccomp filter refuses them, as in a container; allow clone, unshare and mount "
               "in its profile (Docker: --security-opt seccomp=PROFILE, with apparmor=unconfined "
               "and systempaths=unconfined)";
    if (!is_root && kernel_setting("/proc/sys/kernel/apparmor_restrict_unprivileged_userns") == 1) {
        const char *program = cordon_own_program(memory);

        return cordon_format(
            memory,
            "AppArmor restricts them; to allow them for this program alone, save "
            "'abi <abi/4.0>, profile cordon \"%s\" flags=(unconfined) { userns, }' "
            "as /etc/apparmor.d/cordon and run: sudo apparmor_parser -r "
            "/etc/apparmor.d/cordon",
            program ? program : "/usr/bin/cordon");
    }
    return "a chroot, a security module or a partly covered /proc refuses them; run outside it "
           "(Docker: --security-opt apparmor=unconfined --security-opt systempaths=unconfined)";
}

cordon_status cordon_fail_namespaces(cordon_error *error, int code)
{
    arena memory = {0};
    const char *advice = namespace_advice(&memory, code);

    if (advice)
        cordon_fail(error, CORDON_REFUSED, "cannot use user namespaces: %s", advice);
    else
        cordon_fail_code(error, (unsigned long)code, "create", "the sandbox's namespaces");
    error->os_code = (unsigned long)code;
    cordon_arena_free(&memory);
    return error->status;
}

cordon_status cordon_backend_accepts(run_plan *plan, cordon_error *error)
{
    (void)plan;
    if (cordon_landlock_version() == 0)
        return cordon_fail(error, CORDON_REFUSED, "%s; %s", no_landlock, landlock_remedy);
    return CORDON_OK;
}

/* Nothing is marked on Linux. */
cordon_status cordon_backend_setup(run_plan *plan, cordon_error *error)
{
    return cordon_backend_accepts(plan, error);
}

static const char *unix_sockets(int landlock)
{
    return landlock >= LANDLOCK_SOCKETS
               ? "Unix sockets work inside and cannot reach outside"
               : "Unix sockets are denied but for connected pairs, as Landlock is older than 9";
}

static void guarantee(run_plan *plan, const char *name, cordon_fact_state state, const char *how)
{
    cordon_notify(&plan->listener, (cordon_fact){.topic = CORDON_FACT_GUARANTEE,
                                                 .subject = name,
                                                 .state_code = state,
                                                 .reason = how});
}

void cordon_backend_describe(run_plan *plan)
{
    int landlock = cordon_landlock_version();

    guarantee(plan, "files", CORDON_IS_ENFORCED,
              cordon_format(&plan->memory, "read-only mounts and Landlock %d", landlock));
    guarantee(plan, "processes", CORDON_IS_ENFORCED, "a PID namespace that ends with the run");
    guarantee(plan, "network", plan->network ? CORDON_IS_OFF : CORDON_IS_ENFORCED,
              cordon_format(&plan->memory, "%s; %s",
                            plan->network ? "the host's network is open"
                                          : "a network namespace with only loopback and the proxy",
                            unix_sockets(landlock)));
}

static void check(run_plan *plan, const char *name, cordon_fact_state state, const char *reason,
                  const char *remedy)
{
    cordon_notify(&plan->listener, (cordon_fact){.topic = CORDON_FACT_CHECK,
                                                 .subject = name,
                                                 .state_code = state,
                                                 .reason = reason,
                                                 .remedy = remedy});
}

static void check_file_system(run_plan *plan, const char *root)
{
    enum { FUSE_MAGIC = 0x65735546, SMB2_MAGIC = 0xfe534d42, CIFS_MAGIC = 0xff534d42 };
    struct statfs disk;

    if (statfs(root, &disk) != 0)
        return;
    switch ((uint32_t)disk.f_type) {
    case V9FS_MAGIC:
    case NFS_SUPER_MAGIC:
    case FUSE_MAGIC:
    case SMB2_MAGIC:
    case CIFS_MAGIC:
        check(plan, "file system", CORDON_IS_NOTE,
              cordon_format(&plan->memory,
                            "%s is on a shared file system, where a protected path that the other "
                            "side replaces during a run loses its protection",
                            root),
              "keep the workspace on a Linux disk (under WSL, not in /mnt/c)");
        break;
    default:
        break;
    }
}

static void count_trace(void *count, const cordon_fact *fact)
{
    (void)fact;
    ++*(size_t *)count;
}

void cordon_backend_diagnose(run_plan *plan)
{
    int landlock = cordon_landlock_version();
    size_t placeholders = 0;
    cordon_error error;

    if (landlock == 0)
        check(plan, "Landlock", CORDON_IS_BROKEN, no_landlock, landlock_remedy);
    else
        check(plan, "Landlock", CORDON_IS_NOTE,
              cordon_format(&plan->memory, "version %d; %s", landlock, unix_sockets(landlock)),
              landlock < LANDLOCK_SOCKETS ? "a newer kernel lets Unix sockets work inside" : NULL);
    if (strcasestr(cordon_os_build(&plan->memory), "microsoft"))
        check(plan, "WSL", CORDON_IS_NOTE,
              "Windows programs cannot be started from inside the sandbox",
              "confine them with cordon.exe");
    for (size_t i = 0; i < plan->roots.count; i++)
        check_file_system(plan, plan->roots.items[i].path);
    cordon_backend_status(plan->state, &(fact_listener){count_trace, &placeholders}, &error);
    if (placeholders)
        check(plan, "placeholders", CORDON_IS_NOTE,
              cordon_format(&plan->memory, "%zu stand for runs that are going on or were killed",
                            placeholders),
              "the next run clears those of killed runs, and so does: cordon revoke --all");
}
