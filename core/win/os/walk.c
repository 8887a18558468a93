#include "win/acl/acl.h"

#include <stdlib.h>

/* A small tree is done before a thread would have started. */
enum { THREAD_LIMIT = 8, THREADS_AFTER = 200, PROGRESS_MS = 100 };

typedef struct open_folder {
    struct open_folder *next;
    HANDLE handle;
    uint64_t id;
    const scope *anchors;
    volatile LONG users;
} open_folder;

typedef struct crew {
    walk *job;
    SRWLOCK lock;
    CONDITION_VARIABLE changed;
    open_folder *stack; /* depth first, which keeps few folders open */
    int working;
    volatile LONG stopped;
    HANDLE threads[THREAD_LIMIT];
    DWORD thread_count;
    ULONGLONG next_progress;
} crew;

bool cordon_is_program(const wchar_t *name, size_t length)
{
    static const wchar_t *const endings[] = {L".exe", L".com", L".scr"};

    for (size_t i = 0; length >= 4 && i < COUNT_OF(endings); i++) {
        if (_wcsnicmp(name + length - 4, endings[i], 4) == 0)
            return true;
    }
    return false;
}

static void release(open_folder *folder)
{
    if (InterlockedDecrement(&folder->users) == 0) {
        cordon_close(&folder->handle);
        free(folder);
    }
}

static void push(crew *team, open_folder *folder)
{
    InterlockedIncrement(&folder->users);
    AcquireSRWLockExclusive(&team->lock);
    folder->next = team->stack;
    team->stack = folder;
    ReleaseSRWLockExclusive(&team->lock);
    WakeConditionVariable(&team->changed);
}

static void stop(crew *team, DWORD code)
{
    if (!InterlockedExchange(&team->stopped, 1))
        team->job->code = code;
}

static void enter(crew *team, HANDLE handle, uint64_t id, const scope *anchors)
{
    open_folder *folder = malloc(sizeof(*folder));

    if (!folder) {
        cordon_close(&handle);
        stop(team, ERROR_NOT_ENOUGH_MEMORY);
        return;
    }
    *folder = (open_folder){NULL, handle, id, anchors, 0};
    push(team, folder);
}

/* NULL once no folder is left and nobody can add one. */
static open_folder *take(crew *team, bool was_working)
{
    AcquireSRWLockExclusive(&team->lock);
    team->working -= was_working;
    while (!team->stack && team->working)
        SleepConditionVariableSRW(&team->changed, &team->lock, INFINITE, 0);

    open_folder *folder = team->stack;
    if (folder) {
        team->stack = folder->next;
        team->working++;
    }
    ReleaseSRWLockExclusive(&team->lock);
    if (!folder)
        WakeAllConditionVariable(&team->changed);
    return folder;
}

static void do_batch(crew *team, open_folder *folder, workbench *bench)
{
    const FILE_ID_BOTH_DIR_INFO *entry;
    listing batch;

    if (!cordon_read_listing(folder->handle, &batch)) {
        if (GetLastError() != ERROR_NO_MORE_FILES && !cordon_is_gone(GetLastError()))
            stop(team, GetLastError());
        return;
    }
    push(team, folder); /* so that another thread can take its next batch */
    while (!team->stopped && (entry = cordon_next_entry(&batch)) != NULL) {
        walk_step step = {cordon_name_of_entry(folder->handle, entry),
                          entry,
                          folder->id,
                          bench,
                          folder->anchors,
                          NULL};

        if (!team->job->visit(team->job, &step))
            stop(team, 0);
        if (step.folder)
            enter(team, step.folder, (uint64_t)entry->FileId.QuadPart, step.anchors);
        InterlockedIncrement64(&team->job->count);
    }
}

static void work(crew *team, bool leads);

static DWORD WINAPI follow(void *team)
{
    work(team, false);
    return 0;
}

static void lead(crew *team)
{
    if (!team->thread_count && team->job->count > THREADS_AFTER) {
        DWORD wanted = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS) + 1;

        for (DWORD i = 0; i < wanted && i < THREAD_LIMIT; i++) {
            team->threads[team->thread_count] = CreateThread(NULL, 0, follow, team, 0, NULL);
            team->thread_count += team->threads[team->thread_count] != NULL;
        }
    }
    if (team->job->listener && GetTickCount64() >= team->next_progress) {
        cordon_notify(team->job->listener, (cordon_fact){.topic = CORDON_FACT_PROGRESS,
                                                         .subject = team->job->path,
                                                         .count = (uint64_t)team->job->count});
        team->next_progress = GetTickCount64() + PROGRESS_MS;
    }
}

static void work(crew *team, bool leads)
{
    workbench *bench = malloc(sizeof(*bench));

    if (!bench)
        stop(team, ERROR_NOT_ENOUGH_MEMORY);
    for (open_folder *folder = take(team, false); folder; folder = take(team, true)) {
        if (bench && !team->stopped)
            do_batch(team, folder, bench);
        release(folder);
        if (leads)
            lead(team);
    }
    free(bench);
}

bool cordon_walk(walk *self, HANDLE folder, const scope *anchors)
{
    crew team = {.job = self, .next_progress = GetTickCount64() + PROGRESS_MS};

    InitializeSRWLock(&team.lock);
    InitializeConditionVariable(&team.changed);
    enter(&team, folder, 0, anchors);
    work(&team, true);
    for (DWORD i = 0; i < team.thread_count; i++) {
        WaitForSingleObject(team.threads[i], INFINITE);
        cordon_close(&team.threads[i]);
    }
    return !team.stopped;
}
