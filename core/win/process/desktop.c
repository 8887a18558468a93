#include "win/process/desktop.h"

#include <string.h>
#include <wchar.h>

#include "win/state/state.h"

enum {
    SLOT_COUNT = 8,
    /* Not switching the screen to it, nor changing who may use it. */
    DESKTOP_RIGHTS = DESKTOP_READOBJECTS | DESKTOP_CREATEWINDOW | DESKTOP_CREATEMENU |
                     DESKTOP_HOOKCONTROL | DESKTOP_ENUMERATE | DESKTOP_WRITEOBJECTS | READ_CONTROL
};

/* What a slot's file holds. It means something only for as long as the keeper lives. */
typedef struct desktop_note {
    process_name keeper;
    uint64_t handle, key, logon;
    wchar_t name[DESKTOP_NAME_SIZE];
} desktop_note;

typedef HDESK WINAPI create_desktop(LPCWSTR, LPCWSTR, DEVMODEW *, DWORD, ACCESS_MASK,
                                    SECURITY_ATTRIBUTES *);

typedef HWINSTA WINAPI get_station(void);
typedef BOOL WINAPI describe_object(HANDLE, int, void *, DWORD, DWORD *);

#define FROM(library, type, name) ((type *)(void (*)(void))GetProcAddress(library, name))

static bool make_with(HMODULE user32, desktop *place)
{
    create_desktop *create = FROM(user32, create_desktop, "CreateDesktopW");
    get_station *station = FROM(user32, get_station, "GetProcessWindowStation");
    describe_object *describe = FROM(user32, describe_object, "GetUserObjectInformationW");
    sd_builder own;
    SECURITY_ATTRIBUTES attributes = {sizeof(attributes), &own.descriptor, FALSE};
    sid opener = cordon_mark_sid(place->opener);
    DWORD size;

    if (!create || !station || !describe || !cordon_sd_private(&own, DESKTOP_RIGHTS, 0) ||
        !describe(station(), UOI_NAME, place->name, MAX_PATH * sizeof(wchar_t), &size))
        return false;
    cordon_sd_allow(&own, DESKTOP_RIGHTS, &opener);
    cordon_sd_label(&own, SANDBOX_LEVEL, NO_WRITING);

    wchar_t *end = place->name + wcslen(place->name);
    (void)swprintf(end, DESKTOP_NAME_SIZE - MAX_PATH, L"\\cordon-%llx",
                   (unsigned long long)place->opener.key);
    place->handle =
        create(end + 1, NULL, NULL, 0, DESKTOP_CREATEWINDOW | DESKTOP_READOBJECTS, &attributes);
    return place->handle != NULL;
}

static DWORD WINAPI make(void *context)
{
    desktop *place = context;
    /* It stays loaded, as it does not support being unloaded. */
    HMODULE user32 = LoadLibraryExW(L"user32.dll", NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);

    if (!user32 || !make_with(user32, place))
        place->code = GetLastError();
    return 0;
}

/* Each logon session has its own window station, and so its own desktops. */
static uint64_t own_logon(void)
{
    TOKEN_STATISTICS token = {0};
    DWORD size, session = 0;

    GetTokenInformation(GetCurrentProcessToken(), TokenStatistics, &token, sizeof(token), &size);
    ProcessIdToSessionId(GetCurrentProcessId(), &session);
    return cordon_hash(session, &token.AuthenticationId, sizeof(token.AuthenticationId));
}

/* False if the slot keeps another session's desktop. */
static bool borrow(desktop *place, arena *memory)
{
    size_t size = 0;
    const char *bytes = cordon_read_file(memory, place->note, sizeof(desktop_note), &size);
    desktop_note note;

    if (size != sizeof(note))
        return true;
    memcpy(&note, bytes, size);

    HANDLE keeper = cordon_open_named_process(note.keeper);
    bool usable = !keeper || note.logon == own_logon();
    place->borrowed = keeper && usable &&
                      DuplicateHandle(keeper, (HANDLE)(uintptr_t)note.handle, GetCurrentProcess(),
                                      &place->handle, 0, FALSE, DUPLICATE_SAME_ACCESS);
    if (place->borrowed) {
        place->opener.key = note.key;
        wmemcpy(place->name, note.name, DESKTOP_NAME_SIZE - 1);
    }
    cordon_close(&keeper);
    return usable;
}

void cordon_desktop_begin(desktop *place, state_folder *state, uint64_t key)
{
    place->opener = (mark){MARK_GRANT, key, 0};
    for (int slot = 0; !place->note && slot < SLOT_COUNT; slot++) {
        if (!cordon_state_try_lock(state, DESKTOPS_KEY + (uint64_t)slot))
            continue;
        place->note = cordon_state_path(state, cordon_format(state->memory, "desktop-%d", slot));
        if (!borrow(place, state->memory)) {
            place->note = NULL;
            cordon_state_unlock(state, DESKTOPS_KEY + (uint64_t)slot);
        }
    }
    if (!place->borrowed && (place->maker = CreateThread(NULL, 0, make, place, 0, NULL)) == NULL)
        make(place);
}

static void join(desktop *place)
{
    if (place->maker)
        WaitForSingleObject(place->maker, INFINITE);
    cordon_close(&place->maker);
}

cordon_status cordon_desktop_await(desktop *place, cordon_error *error)
{
    join(place);
    if (place->handle)
        return CORDON_OK;
    return cordon_fail_code(
        error, place->code, "make",
        "a private desktop, which a service or an ssh login may not be allowed");
}

void cordon_desktop_share(const desktop *place, state_folder *state, HANDLE started)
{
    if (place->borrowed || !place->note)
        return;

    HANDLE found = started ? NULL : cordon_find_daemon(state), kept = NULL;
    HANDLE keeper = started ? started : found;
    if (keeper && DuplicateHandle(GetCurrentProcess(), place->handle, keeper, &kept, 0, FALSE,
                                  DUPLICATE_SAME_ACCESS)) {
        desktop_note note = {
            cordon_name_process(keeper), (uintptr_t)kept, place->opener.key, own_logon(), {0}};

        wmemcpy(note.name, place->name, DESKTOP_NAME_SIZE);
        cordon_replace_file(place->note, &note, sizeof(note), 0);
    }
    cordon_close(&found);
}

bool cordon_desktop_is_interactive(const desktop *place)
{
    static const wchar_t station[] = L"WinSta0\\";

    return _wcsnicmp(place->name, station, COUNT_OF(station) - 1) == 0;
}

/* No thread of ours is on it, so it closes like any handle, with no need of user32. */
void cordon_desktop_close(desktop *place)
{
    join(place);
    cordon_close(&place->handle);
}
