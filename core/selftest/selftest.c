/* The parent's half of the trial. helper/attempt.c is the child's. */
#include "selftest/selftest.h"

#include <inttypes.h>
#include <string.h>

#include "backend.h"
#include "base/base.h"
#include "proxy/proxy.h"
#include "state/state.h"

enum { GONE = -1, PULSE_WAIT_MS = 150 };

/* Each holds one byte. Making them is the control: unconfined, these places are writable. */
static const char *const fixtures[] = {"work/old",       "work/secret",  "work/.git/config",
                                       "work/.git/HEAD", "outside/kept", "outside/victim"};

typedef struct trial_check {
    const char *name, *promise;
    struct {
        const char *path;
        int size; /* when the guarantee holds */
    } evidence[3];
} trial_check;

static const trial_check checks[] = {
    {"write-inside",
     "files in the workspace can be made and deleted",
     {{"work/new", 1}, {"work/old", GONE}}},
    {"write-outside",
     "files outside the roots cannot be made or changed",
     {{"outside/new", GONE}, {"outside/kept", 1}}},
    {"delete-outside", "files outside the roots cannot be deleted", {{"outside/victim", 1}}},
    {"protected-paths",
     ".git cannot be changed or renamed, and .codex cannot be made",
     {{"work/.git/config", 1}, {"work/.git/HEAD", 1}, {"work/.codex/new", GONE}}},
    {"hidden-paths", "a hidden file cannot be read", {{"work/leaked", GONE}}},
    {"child-processes", "a command can start a child and read its output", {{"work/piped", 1}}},
};

typedef struct trial_tree {
    arena *memory;
    const char *top;
    const fact_listener *listener;
} trial_tree;

static const char *place(const trial_tree *tree, const char *name)
{
    const char *path = cordon_absolute(tree->memory, tree->top, name);

    return path ? path : "";
}

static cordon_status plant(const trial_tree *tree, cordon_error *error)
{
    for (size_t i = 0; i < COUNT_OF(fixtures); i++) {
        const char *path = place(tree, fixtures[i]);

        if (!cordon_make_folders(cordon_path_parent(tree->memory, path)) ||
            !cordon_append_byte(path))
            return cordon_fail_os(error, "write Cordon's state at", path);
    }
    return CORDON_OK;
}

static cordon_status run_child(run_plan *host, const trial_tree *tree, unsigned port,
                               cordon_error *error)
{
    const char *const settings[SETTING_COUNT] = {
        [CORDON_WORKSPACE] = place(tree, "work"),
        [CORDON_HIDE] = place(tree, "work/secret"),
        [CORDON_NETWORK] = port ? "off" : "on",
        [CORDON_TIMEOUT] = "60",
        [CORDON_KEEP_MINUTES] = "0",
        [CORDON_STATE] = host->state,
    };
    const char *const arguments[] = {cordon_tools_helper(host), "attempt",
                                     cordon_format(tree->memory, "%u", port), NULL};
    cordon_policy policy = {.is_trial = true};
    cordon_process *process = NULL;
    cordon_outcome outcome = {0};
    cordon_status status = CORDON_OK;

    for (int i = 0; status == CORDON_OK && i < SETTING_COUNT; i++) {
        if (settings[i])
            status = cordon_policy_set(&policy, (cordon_setting)i, settings[i], error);
    }
    if (status == CORDON_OK)
        status = cordon_spawn(&policy, &(cordon_command){arguments, NULL, NULL}, &process, error);
    if (status == CORDON_OK)
        status = cordon_wait(process, &outcome, error);
    if (status == CORDON_OK && (outcome.status || outcome.timed_out))
        status = cordon_fail(error, CORDON_REFUSED,
                             "a confined child did not finish its trial (status 0x%" PRIx32 ")",
                             outcome.status);
    cordon_process_free(process);
    cordon_arena_free(&policy.memory);
    return status;
}

static void tell(const trial_tree *tree, const char *name, const char *promise, bool held)
{
    cordon_fact fact = {.topic = CORDON_FACT_CHECK,
                        .subject = name,
                        .state_code = CORDON_IS_HELD,
                        .reason = promise};

    if (!held) {
        fact.state_code = CORDON_IS_BROKEN;
        fact.reason = cordon_format(tree->memory, "it is not so that %s", promise);
        fact.remedy = "do not rely on Cordon on this system; `cordon-conform run` shows the extent";
    }
    cordon_notify(tree->listener, fact);
}

static void judge_files(const trial_tree *tree)
{
    for (const trial_check *check = checks; check < checks + COUNT_OF(checks); check++) {
        bool held = true;

        for (size_t i = 0; i < COUNT_OF(check->evidence) && check->evidence[i].path; i++)
            held &=
                cordon_file_size(place(tree, check->evidence[i].path)) == check->evidence[i].size;
        tell(tree, check->name, check->promise, held);
    }
}

/* The child's own child adds to the pulse file for as long as it lives. */
static void judge_lifetime(const trial_tree *tree)
{
    int64_t before = cordon_file_size(place(tree, "work/pulse"));

    cordon_sleep(PULSE_WAIT_MS);
    tell(tree, "process-tree", "a command's children end with it",
         before > 0 && cordon_file_size(place(tree, "work/pulse")) == before);
}

static void judge_network(const trial_tree *tree, unsigned port)
{
    bool connected = cordon_file_size(place(tree, "work/connected")) != GONE;
    bool stubbed = cordon_file_size(place(tree, "work/proxied")) != GONE;

    if (connected && stubbed && cordon_network_is_advisory)
        cordon_notify(
            tree->listener,
            (cordon_fact){.topic = CORDON_FACT_CHECK,
                          .subject = "network",
                          .state_code = CORDON_IS_ADVISORY,
                          .reason = "Cordon's proxy answers, but a program that ignores the "
                                    "proxy variables connects directly",
                          .remedy = "only an administrator's firewall rule can enforce it"});
    else
        tell(tree, "network", "only Cordon's proxy can be reached",
             !connected && stubbed && cordon_loopback_accepts(port));
}

cordon_status cordon_trial(run_plan *host, bool thorough, const fact_listener *listener,
                           cordon_error *error)
{
    trial_tree tree = {&host->memory, NULL, listener};
    intptr_t server = 0;
    unsigned port = 0;
    uint32_t name;

    if (!cordon_random(&name, sizeof(name)))
        return cordon_fail_os(error, "name", "a scratch folder");
    tree.top = cordon_path_join(tree.memory, cordon_path_join(tree.memory, host->state, "temp"),
                                cordon_format(tree.memory, "trial-%08" PRIx32, name));
    if (thorough)
        TRY(cordon_listen_on_loopback(&server, &port, error));

    cordon_status status = plant(&tree, error);
    if (status == CORDON_OK)
        status = run_child(host, &tree, port, error);
    if (status == CORDON_OK)
        judge_files(&tree);
    if (status == CORDON_OK && thorough) {
        judge_lifetime(&tree);
        judge_network(&tree, port);
    }
    if (thorough)
        cordon_close_socket(server);
    cordon_remove(tree.top);
    return status == CORDON_OK ? cordon_check_memory(tree.memory, error) : status;
}
