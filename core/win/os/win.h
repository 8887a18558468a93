/* The Windows API, and the step between its UTF-16 and our UTF-8. */
#ifndef CORDON_WIN_H
#define CORDON_WIN_H

#include <windows.h>

#include "base/base.h"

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

#endif
