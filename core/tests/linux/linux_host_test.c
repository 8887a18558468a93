/* The library inside a host with threads, signals and descriptors of its own. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cordon.h"
#include "suites.h"
#include "base/base.h"

enum { THREADS = 8, RUNS_EACH = 10 };

typedef struct session {
    cordon_process *process;
    int input, output;
} session;

static cordon_policy *policy;

static void make_policy(void)
{
    cordon_error error;

    policy = cordon_policy_new();
    ck_assert_int_eq(cordon_policy_set(policy, CORDON_WORKSPACE, scratch_folder("work"), &error),
                     CORDON_OK);
}

/* The pipes are inheritable on purpose: no other run may get hold of them. */
static session start(const char *script)
{
    int in[2], out[2];
    cordon_error error;

    ck_assert(pipe(in) == 0 && pipe(out) == 0);

    session started = {NULL, in[1], out[0]};
    cordon_command command = {(const char *[]){"sh", "-c", script, NULL},
                              (const char *[]){"PATH=/usr/bin:/bin", "CHOSEN=c", NULL},
                              (intptr_t[]){in[0], out[1], out[1]}};
    cordon_status status = cordon_spawn(policy, &command, &started.process, &error);
    ck_assert_msg(status == CORDON_OK, "%s", error.message);
    close(in[0]);
    close(out[1]);
    return started;
}

/* 0 at the end of the output. */
static char next_byte(session running)
{
    char byte = 0;

    ck_assert_int_ge(read(running.output, &byte, 1), 0);
    return byte;
}

static uint32_t finish(session running)
{
    cordon_outcome outcome;
    cordon_error error;

    close(running.input);
    ck_assert_int_eq(cordon_wait(running.process, &outcome, &error), CORDON_OK);
    cordon_kill(running.process, SIGTERM); /* too late, and harmless */
    cordon_process_free(running.process);
    close(running.output);
    return outcome.status;
}

static size_t entries_in(const char *folder)
{
    text_list names = {0};

    ck_assert(cordon_list_folder(&test_memory, folder, SIZE_MAX, &names));
    return names.count;
}

static void *run_many(void *unused)
{
    for (int i = 0; i < RUNS_EACH; i++) {
        session running = start("echo $CHOSEN$HOME; cat; touch .git/x 2>&- || exit 7");

        ck_assert_int_eq(next_byte(running), 'c');
        ck_assert_int_eq(next_byte(running), '\n');
        ck_assert_uint_eq(finish(running), 7);
    }
    return unused;
}

START_TEST(threads_share_a_policy_and_leave_nothing)
{
    size_t descriptors = entries_in("/proc/self/fd");
    pthread_t threads[THREADS];

    make_policy();
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, run_many, NULL), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    ck_assert_uint_eq(entries_in("/proc/self/fd"), descriptors);
    ck_assert_uint_eq(entries_in(scratch("work")), 0);
    ck_assert(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    cordon_policy_free(policy);
}
END_TEST

static void *start_and_leave(void *running)
{
    *(session *)running = start("cat; exit 7");
    return NULL;
}

START_TEST(a_run_outlives_the_thread_that_started_it)
{
    pthread_t spawner;
    session running;

    make_policy();
    ck_assert_int_eq(pthread_create(&spawner, NULL, start_and_leave, &running), 0);
    pthread_join(spawner, NULL);
    ck_assert_int_eq(write(running.input, "x", 1), 1);
    ck_assert_int_eq(next_byte(running), 'x');
    ck_assert_uint_eq(finish(running), 7);
    cordon_policy_free(policy);
}
END_TEST

START_TEST(the_hosts_signal_settings_do_not_matter)
{
    sigset_t all;

    make_policy();
    (void)signal(SIGCHLD, SIG_IGN);
    (void)signal(SIGPIPE, SIG_IGN);
    sigfillset(&all);
    sigdelset(&all, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    ck_assert_uint_eq(finish(start("exit 7")), 7);
    ck_assert_uint_eq(finish(start("kill -PIPE $$")), 128 + SIGPIPE);
    cordon_policy_free(policy);
}
END_TEST

START_TEST(a_host_that_reaps_every_child_sees_none_of_ours)
{
    make_policy();

    session running = start("cat; exit 7");
    ck_assert(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    ck_assert_uint_eq(finish(running), 7);
    cordon_policy_free(policy);
}
END_TEST

START_TEST(closing_a_stream_is_seen_before_the_command_ends)
{
    make_policy();

    session running = start("exec >&- 2>&-; read line; exit 7");
    ck_assert_int_eq(next_byte(running), 0);
    ck_assert_uint_eq(finish(running), 7);
    cordon_policy_free(policy);
}
END_TEST

START_TEST(the_proxy_answers_before_anyone_waits)
{
    make_policy();

    session running = start("bash -c 'exec 3<>/dev/tcp/127.0.0.1/${HTTP_PROXY##*:};"
                            "printf \"CONNECT 127.0.0.2:9 HTTP/1.1\\r\\n\\r\\n\" >&3; cat <&3'");
    char status[sizeof("HTTP/1.1 403")] = "";
    for (size_t i = 0; i + 1 < sizeof(status); i++)
        status[i] = next_byte(running);
    ck_assert_str_eq(status, "HTTP/1.1 403");
    ck_assert_uint_eq(finish(running), 0);
    cordon_policy_free(policy);
}
END_TEST

START_TEST(signals_and_kills_arrive)
{
    make_policy();

    session running = start("trap 'exit 7' USR1; sleep 100 & echo; wait");
    ck_assert_int_eq(next_byte(running), '\n');
    cordon_kill(running.process, SIGUSR1);
    ck_assert_uint_eq(finish(running), 7);

    running = start("sleep 100");
    cordon_kill(running.process, 0);
    ck_assert_uint_eq(finish(running), 128 + SIGKILL);
    cordon_policy_free(policy);
}
END_TEST

START_TEST(freeing_ends_the_tree)
{
    make_policy();

    session running = start("sleep 1000 & sleep 1000");
    cordon_process_free(running.process);
    ck_assert_int_eq(next_byte(running), 0);
    ck_assert_uint_eq(entries_in(scratch("work")), 0);
    close(running.input);
    close(running.output);
    cordon_policy_free(policy);
}
END_TEST

START_TEST(the_process_id_is_the_commands)
{
    char name[32] = "";

    make_policy();

    session running = start("echo; read line; exit 7");
    ck_assert_int_eq(next_byte(running), '\n');
    const char *path =
        cordon_format(&test_memory, "/proc/%d/comm", (int)cordon_process_id(running.process));
    int file = open(path, O_RDONLY);
    ck_assert_int_gt(read(file, name, sizeof(name) - 1), 0);
    close(file);
    ck_assert_str_eq(name, "sh\n");
    ck_assert_uint_eq(finish(running), 7);
    cordon_policy_free(policy);
}
END_TEST

static long page_faults(void)
{
    struct rusage usage;

    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

/* A fork would make each page fault again at the next write. */
START_TEST(a_large_host_is_not_copied)
{
    enum { SIZE = 64 << 20, PAGE = 4096 };
    char *memory = mmap(NULL, SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    size_t descriptors = entries_in("/proc/self/fd");
    cordon_error error;

    (void)madvise(memory, SIZE, MADV_NOHUGEPAGE);
    memset(memory, 1, SIZE);
    make_policy();
    ck_assert_int_eq(cordon_policy_set(policy, CORDON_HIDE, scratch("missing"), &error), CORDON_OK);

    session running = start("echo $CHOSEN; cat; touch .git/x 2>&- || exit 7");
    long before = page_faults();
    memset(memory, 2, SIZE);
    ck_assert_int_lt(page_faults() - before, SIZE / PAGE / 4);
    ck_assert_int_eq(next_byte(running), 'c');
    ck_assert_uint_eq(finish(running), 7);

    (void)signal(SIGCHLD, SIG_IGN);
    running = start("sleep 100");
    cordon_kill(running.process, SIGTERM);
    ck_assert_uint_eq(finish(running), 128 + SIGTERM);
    ck_assert_uint_eq(entries_in("/proc/self/fd"), descriptors);
    ck_assert_uint_eq(entries_in(scratch("work")), 0);
    ck_assert(waitpid(-1, NULL, WNOHANG | __WALL) < 0 && errno == ECHILD);
    munmap(memory, SIZE);
    cordon_policy_free(policy);
}
END_TEST

Suite *linux_host_suite(void)
{
    return scratch_suite(
        "linux_host",
        (const TTest *[]){
            threads_share_a_policy_and_leave_nothing, a_run_outlives_the_thread_that_started_it,
            the_hosts_signal_settings_do_not_matter,
            a_host_that_reaps_every_child_sees_none_of_ours,
            closing_a_stream_is_seen_before_the_command_ends, the_proxy_answers_before_anyone_waits,
            signals_and_kills_arrive, freeing_ends_the_tree, the_process_id_is_the_commands,
            a_large_host_is_not_copied, NULL});
}
