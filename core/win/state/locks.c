/* Each lock is one byte of an empty file. */
#include "win/state/state.h"
#include "base/base.h"

enum { EDITING, USING };

const char *cordon_state_path(const state_folder *book, const char *name)
{
    return cordon_path_join(book->memory, book->path, name);
}

cordon_status cordon_state_open(state_folder *book, arena *memory, const char *state,
                                cordon_error *error)
{
    sd_builder unreadable;
    SECURITY_ATTRIBUTES attributes = {sizeof(attributes), &unreadable.descriptor, FALSE};

    *book = (state_folder){memory, state, NULL};
    if (!cordon_user())
        return cordon_fail_os(error, "identify", "the user");

    /* Whoever can read a file can lock it, and so hold up every launch. */
    cordon_sd_empty(&unreadable, 0);
    cordon_sd_label(&unreadable, MEDIUM_LEVEL, NO_ACCESS);

    const char *path = cordon_state_path(book, "locks");
    const wchar_t *wide = cordon_wide_path(memory, path);
    HANDLE locks =
        wide ? CreateFileW(wide, GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE,
                           &attributes, OPEN_ALWAYS, FILE_ATTRIBUTE_NORMAL, NULL)
             : INVALID_HANDLE_VALUE;
    if (locks == INVALID_HANDLE_VALUE)
        return cordon_fail_os(error, "open Cordon's state at", path);
    book->locks = locks;
    return CORDON_OK;
}

static OVERLAPPED place_of(uint64_t key, int purpose)
{
    uint64_t offset = (cordon_hash(0, &key, sizeof(key)) >> 4) * 2 + (unsigned)purpose;
    OVERLAPPED place = {0};

    place.Offset = (DWORD)offset;
    place.OffsetHigh = (DWORD)(offset >> 32);
    return place;
}

static bool lock(state_folder *book, uint64_t key, int purpose, DWORD flags)
{
    OVERLAPPED place = place_of(key, purpose);

    return LockFileEx(book->locks, flags, 0, 1, 0, &place);
}

static void unlock(state_folder *book, uint64_t key, int purpose)
{
    OVERLAPPED place = place_of(key, purpose);

    UnlockFileEx(book->locks, 0, 1, 0, &place);
}

static cordon_status await(state_folder *book, uint64_t key, int purpose, cordon_error *error)
{
    if (lock(book, key, purpose, purpose == EDITING ? LOCKFILE_EXCLUSIVE_LOCK : 0))
        return CORDON_OK;
    return cordon_fail_os(error, "lock Cordon's state in", book->path);
}

cordon_status cordon_state_lock(state_folder *book, uint64_t key, cordon_error *error)
{
    return await(book, key, EDITING, error);
}

bool cordon_state_try_lock(state_folder *book, uint64_t key)
{
    return lock(book, key, EDITING, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY);
}

void cordon_state_unlock(state_folder *book, uint64_t key)
{
    unlock(book, key, EDITING);
}

cordon_status cordon_start_using(state_folder *book, uint64_t key, cordon_error *error)
{
    return await(book, key, USING, error);
}

void cordon_stop_using(state_folder *book, uint64_t key)
{
    unlock(book, key, USING);
}

bool cordon_in_use(state_folder *book, uint64_t key)
{
    if (!lock(book, key, USING, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY))
        return true;
    unlock(book, key, USING);
    return false;
}
