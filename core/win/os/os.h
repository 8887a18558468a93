#ifndef CORDON_WIN_OS_H
#define CORDON_WIN_OS_H

#include <windows.h>

#include "base/base.h"

/* The Windows API, and the step between its UTF-16 and our UTF-8. */

/* NULL if the text is not UTF-8, or memory ran out. */
wchar_t *cordon_wide(arena *memory, const char *text);
/* An absolute path in the form that has no length limit and that Windows does not rewrite. */
wchar_t *cordon_wide_path(arena *memory, const char *path);
const char *cordon_narrow(arena *memory, const wchar_t *text, size_t length);

/* Keeps GetLastError(), passes over NULL, and leaves NULL behind. */
void cordon_close(HANDLE *handle);
/* Sets GetLastError() and returns false. */
bool cordon_failing(DWORD code);
/* In units of 100 ns since 1601, as file times are. */
uint64_t cordon_now(void);
uint64_t cordon_ticks(FILETIME time);
int64_t cordon_unix_time(uint64_t time);

enum { TICKS_PER_MS = 10000, TICKS_PER_SECOND = 10000000 };

/* Files and folders by handle. A link is always opened itself, never followed. */

enum { LONG_PATH = 32768, SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

LONG NTAPI RtlGetVersion(OSVERSIONINFOW *version);

/* An entry of the folder `parent`; with no parent, a \\?\ path; with no name, the folder again. */
typedef struct object_name {
    HANDLE parent;
    const wchar_t *text;
    size_t length;
} object_name;

typedef struct object_facts {
    uint64_t id; /* unique on its volume */
    uint32_t link_count;
    bool is_folder, is_link; /* a link to a folder is both */
} object_facts;

/* What names an object on this machine, wherever it is moved. */
typedef struct identity {
    uint64_t key;
    DWORD volume;
    bool keeps_acls;
    object_facts facts;
} identity;

uint64_t cordon_file_key(DWORD volume, uint64_t id);
object_name cordon_name_of_path(arena *memory, const char *path);

/* These return NULL or false on failure, and leave the reason in GetLastError(). */
HANDLE cordon_open(object_name name, DWORD access, DWORD share);
/* Fails if the name is taken. */
HANDLE cordon_create_folder(object_name name, DWORD access, DWORD share, void *descriptor);
/* Fails with ERROR_PATH_NOT_FOUND if a link has come to lie on the way to the canonical `path`. */
HANDLE cordon_open_exactly(arena *memory, const char *path, DWORD access, DWORD share);
bool cordon_inspect(HANDLE object, object_facts *facts);
/* The same, but quicker for a plain file whose `entry` (or NULL) has just been listed. */
bool cordon_inspect_listed(HANDLE object, const FILE_ID_BOTH_DIR_INFO *entry, object_facts *facts);
bool cordon_identify(HANDLE object, identity *who);
const char *cordon_path_of(arena *memory, HANDLE object);
/* For an entry of an open folder. */
const char *cordon_path_of_name(arena *memory, object_name name);
/* Without a \\?\ prefix or a trailing backslash. */
const char *cordon_plain_path(arena *memory, const char *path);
/* The object goes when its last handle closes. */
bool cordon_delete_on_close(HANDLE object);
bool cordon_is_gone(DWORD code);

/* One read of a folder that is open with FILE_LIST_DIRECTORY. */
typedef struct listing {
    const FILE_ID_BOTH_DIR_INFO *next;
    LONGLONG buffer[2048];
} listing;

/* False at the end, with ERROR_NO_MORE_FILES. */
bool cordon_read_listing(HANDLE folder, listing *batch);
/* NULL at the end of this batch. Passes over "." and "..". */
const FILE_ID_BOTH_DIR_INFO *cordon_next_entry(listing *batch);
object_name cordon_name_of_entry(HANDLE folder, const FILE_ID_BOTH_DIR_INFO *entry);
bool cordon_entry_is_link(const FILE_ID_BOTH_DIR_INFO *entry);
HANDLE cordon_open_listing(HANDLE folder);
/* False also if it cannot be listed. */
bool cordon_folder_is_empty(HANDLE folder);

#endif
