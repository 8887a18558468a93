/*
 * A host with one thread and an event loop, which runs several commands at once and never blocks in
 * the library. The command is this program again. Usage: event_loop ABSOLUTE-PATH-OF-EVENT_LOOP
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cordon.h>

#ifdef _WIN32
#include <windows.h>
#define SLEEP_MS(milliseconds) Sleep(milliseconds)
#else
#include <poll.h>
#include <unistd.h>
#define SLEEP_MS(milliseconds) poll(NULL, 0, milliseconds)
#endif

#define REQUIRE(condition) require(condition, #condition, __LINE__)

enum { EXITS, IS_KILLED, TIMES_OUT, COMMANDS, PATIENCE_MS = 60000, OWN_STATUS = 7 };

static cordon_error error;

static void require(int holds, const char *condition, int line)
{
    if (!holds) {
        (void)fprintf(stderr, "event_loop.c:%d: not so: %s (%s)\n", line, condition, error.message);
        _Exit(EXIT_FAILURE);
    }
}

/* Stays until a file of that name appears. */
static int act_as_command(const char *name)
{
    FILE *file;

    while ((file = fopen(name, "r")) == NULL)
        SLEEP_MS(10);
    return fclose(file) == 0 ? OWN_STATUS : EXIT_FAILURE;
}

static cordon_process *start(const char *program, const char *name, const char *timeout)
{
    const char *arguments[] = {program, "await", name, NULL};
    cordon_policy *policy = cordon_policy_new();
    cordon_process *process = NULL;

    REQUIRE(policy && cordon_policy_set(policy, CORDON_TIMEOUT, timeout, &error) == CORDON_OK);
    REQUIRE(cordon_spawn(policy, &(cordon_command){arguments, NULL, NULL}, &process, &error) ==
            CORDON_OK);
    cordon_policy_free(policy);
    return process;
}

#ifdef _WIN32
static int is_the_command(int64_t id, const char *program)
{
    HANDLE process = OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)id);
    char path[MAX_PATH] = "";
    DWORD size = sizeof(path);

    (void)program;
    return process && id != GetCurrentProcessId() &&
           QueryFullProcessImageNameA(process, 0, path, &size) && CloseHandle(process) &&
           strstr(path, "example.exe");
}

/* The index of a handle that is ready, or -1. */
static int next_ready(const intptr_t *handles, int count, int milliseconds)
{
    DWORD result =
        WaitForMultipleObjects((DWORD)count, (const HANDLE *)handles, FALSE, (DWORD)milliseconds);

    return result < (DWORD)count ? (int)result : -1;
}
#else
static int is_the_command(int64_t id, const char *program)
{
    char path[64], line[4096] = "";

    (void)snprintf(path, sizeof(path), "/proc/%lld/cmdline", (long long)id);

    FILE *file = fopen(path, "r");
    return file && fread(line, 1, sizeof(line) - 2, file) > 0 && fclose(file) == 0 &&
           strcmp(line, program) == 0 && strcmp(line + strlen(line) + 1, "await") == 0;
}

static int next_ready(const intptr_t *handles, int count, int milliseconds)
{
    struct pollfd polled[COMMANDS];

    for (int i = 0; i < count; i++)
        polled[i] = (struct pollfd){.fd = (int)handles[i], .events = POLLIN};
    REQUIRE(poll(polled, (nfds_t)count, milliseconds) >= 0);
    for (int i = 0; i < count; i++)
        if (polled[i].revents)
            return i;
    return -1;
}
#endif

/* Turns the loop until one of the first `count` commands has ended, and returns its index. */
static int next_to_end(cordon_process **processes, int count, cordon_outcome *outcome)
{
    intptr_t handles[COMMANDS];
    cordon_status status = CORDON_RUNNING;
    int ready = -1;

    for (int i = 0; i < count; i++)
        handles[i] = cordon_process_handle(processes[i]);
    for (int turns = 0; status == CORDON_RUNNING; turns++) {
        REQUIRE(turns < 100); /* a handle that stayed ready would make a host spin */
        REQUIRE((ready = next_ready(handles, count, PATIENCE_MS)) >= 0);
        status = cordon_wait_for(processes[ready], 0, outcome, &error);
    }
    REQUIRE(status == CORDON_OK);
    REQUIRE(cordon_wait_for(processes[ready], 0, &(cordon_outcome){0}, &error) == CORDON_INVALID);
    cordon_process_free(processes[ready]);
    return ready;
}

int main(int count, char **arguments)
{
    cordon_process *processes[COMMANDS];
    cordon_outcome outcome;

    if (count == 3)
        return act_as_command(arguments[2]);
    REQUIRE(count == 2);
    processes[EXITS] = start(arguments[1], "go", "0");
    processes[IS_KILLED] = start(arguments[1], "never", "0");
    processes[TIMES_OUT] = start(arguments[1], "never", "2");

    REQUIRE(cordon_wait_for(processes[EXITS], 0, &outcome, &error) == CORDON_RUNNING);
    REQUIRE(cordon_wait_for(processes[EXITS], 50, &outcome, &error) == CORDON_RUNNING);
    REQUIRE(is_the_command(cordon_process_id(processes[EXITS]), arguments[1]));
    REQUIRE(cordon_process_id(processes[EXITS]) != cordon_process_id(processes[IS_KILLED]));

    /* Nothing waits for this one, so the timeout has to make its handle ready by itself. */
    REQUIRE(next_to_end(processes, COMMANDS, &outcome) == TIMES_OUT && outcome.timed_out);

    cordon_kill(processes[IS_KILLED], 0);
    REQUIRE(next_to_end(processes, TIMES_OUT, &outcome) == IS_KILLED);
    REQUIRE(outcome.status == 137 && !outcome.timed_out);

    FILE *go = fopen("go", "w");
    REQUIRE(go && fclose(go) == 0);
    REQUIRE(next_to_end(processes, IS_KILLED, &outcome) == EXITS && outcome.status == OWN_STATUS);
    return EXIT_SUCCESS;
}
