#include "win/state/state.h"

#include <inttypes.h>
#include <string.h>

#include "helper/helper.h"

/* It also wakes this often to tidy up after a killed launcher, and to see if its state has gone. */
enum { LONGEST_NAP_MS = 5000, DISMISSAL_MS = 3000, PAUSE_MS = 5 };

static HANDLE open_bell(arena *memory, const char *state)
{
    const wchar_t *name =
        cordon_wide(memory, cordon_format(memory, "Local\\cordon-sleeper-%016" PRIx64,
                                          cordon_hash(0, state, strlen(state))));

    return name ? CreateEventW(NULL, FALSE, FALSE, name) : NULL;
}

process_name cordon_name_process(HANDLE process)
{
    FILETIME started = {0}, other;

    GetProcessTimes(process, &started, &other, &other, &other);
    return (process_name){GetProcessId(process), cordon_ticks(started)};
}

HANDLE cordon_open_named_process(process_name name)
{
    HANDLE process =
        OpenProcess(PROCESS_DUP_HANDLE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, (DWORD)name.id);

    if (process && cordon_name_process(process).started != name.started)
        cordon_close(&process);
    return process;
}

HANDLE cordon_find_daemon(state_folder *book)
{
    process_name name;
    size_t size = 0;
    const char *bytes =
        cordon_read_file(book->memory, cordon_state_path(book, "sleeper"), sizeof(name), &size);

    if (size != sizeof(name))
        return NULL;
    memcpy(&name, bytes, size);
    return cordon_open_named_process(name);
}

HANDLE cordon_ensure_daemon(state_folder *book, const char *helper, bool wanted)
{
    if (cordon_in_use(book, DAEMON_KEY) || !(wanted || cordon_expiry_expected(book)))
        return NULL;
    cordon_expect_expiry(book, true);

    wchar_t line[] = L"cordon-helper sleep", neutral[MAX_PATH];
    const wchar_t *program = cordon_wide_path(book->memory, helper);
    /* No streams, no inherited handles and no current folder of the caller's. */
    STARTUPINFOW startup = {.cb = sizeof(startup), .dwFlags = STARTF_USESTDHANDLES};
    PROCESS_INFORMATION sleeper = {0};
    DWORD flags = DETACHED_PROCESS | CREATE_NEW_PROCESS_GROUP;

    if (!program || !GetSystemDirectoryW(neutral, COUNT_OF(neutral)))
        return NULL;
    if (!CreateProcessW(program, line, NULL, NULL, FALSE, flags | CREATE_BREAKAWAY_FROM_JOB, NULL,
                        neutral, &startup, &sleeper))
        CreateProcessW(program, line, NULL, NULL, FALSE, flags, NULL, neutral, &startup, &sleeper);
    cordon_close(&sleeper.hThread);
    return sleeper.hProcess;
}

/* The flag goes before the last look, so that marks made in between set it again. */
static uint64_t sweep_and_flag(state_folder *book)
{
    uint64_t due = cordon_sweep(book);

    if (!due) {
        cordon_expect_expiry(book, false);
        due = cordon_sweep(book);
    }
    if (due)
        cordon_expect_expiry(book, true);
    return due;
}

void cordon_stop_daemon(state_folder *book)
{
    if (sweep_and_flag(book) || !cordon_in_use(book, DAEMON_KEY))
        return;

    HANDLE bell = open_bell(book->memory, book->path);
    ULONGLONG deadline = GetTickCount64() + DISMISSAL_MS;

    while (bell && SetEvent(bell) && cordon_in_use(book, DAEMON_KEY) && GetTickCount64() < deadline)
        Sleep(PAUSE_MS);
    cordon_close(&bell);
}

static bool take_post(state_folder *post)
{
    cordon_error error;

    if (cordon_state_lock(post, DAEMON_KEY, &error) != CORDON_OK)
        return false;

    bool taken = !cordon_in_use(post, DAEMON_KEY) &&
                 cordon_start_using(post, DAEMON_KEY, &error) == CORDON_OK;
    if (taken) {
        process_name name = cordon_name_process(GetCurrentProcess());

        cordon_replace_file(cordon_state_path(post, "sleeper"), &name, sizeof(name), 0);
    }
    cordon_state_unlock(post, DAEMON_KEY);
    return taken;
}

/* Returns how long to sleep, or 0 to leave. */
static DWORD make_round(const char *state)
{
    arena memory = {0};
    cordon_error error;
    state_folder book;
    /* Opened afresh: if the state was deleted and made again, our own locks guard nothing. */
    bool ours = cordon_state_open(&book, &memory, state, &error) == CORDON_OK &&
                cordon_in_use(&book, DAEMON_KEY);
    uint64_t due = ours ? sweep_and_flag(&book) : 0, now = cordon_now();

    cordon_close(&book.locks);
    cordon_arena_free(&memory);
    if (!due)
        return 0;
    return due > now && due - now < (uint64_t)LONGEST_NAP_MS * TICKS_PER_MS
               ? (DWORD)((due - now) / TICKS_PER_MS) + 1
               : LONGEST_NAP_MS;
}

int helper_sleep(arena *memory, const char *state)
{
    cordon_error error;
    state_folder post;

    state = cordon_canonical(memory, state);
    if (!state || cordon_state_open(&post, memory, state, &error) != CORDON_OK)
        return 1;

    HANDLE bell = open_bell(memory, state);
    /* Twice at most: a run that saw us awake just as we were leaving has started nobody. */
    for (int turn = 0; turn < 2 && cordon_expiry_expected(&post) && take_post(&post); turn++) {
        for (DWORD nap; (nap = make_round(state)) != 0; turn = 0) {
            if (!bell || WaitForSingleObject(bell, nap) == WAIT_FAILED)
                Sleep(nap);
        }
        cordon_stop_using(&post, DAEMON_KEY);
    }
    return 0;
}
