/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* What Rust's standard library takes from the static part of Microsoft's C runtime, which only
 * Visual Studio has. With it, and MinGW's import libraries, cargo can link a program. */
#include <windows.h>

int main(int count, char **arguments);

static char tls_start __attribute__((section(".tls")));
static char tls_end __attribute__((section(".tls$ZZZ")));
/* The linker sorts the callbacks of .CRT$XLB to .CRT$XLY between these. */
static const PIMAGE_TLS_CALLBACK before_callbacks __attribute__((section(".CRT$XLA")));
static const PIMAGE_TLS_CALLBACK after_callbacks __attribute__((section(".CRT$XLZ"), used));

ULONG _tls_index;
const IMAGE_TLS_DIRECTORY _tls_used = {
    .StartAddressOfRawData = (ULONG_PTR)&tls_start,
    .EndAddressOfRawData = (ULONG_PTR)&tls_end,
    .AddressOfIndex = (ULONG_PTR)&_tls_index,
    .AddressOfCallBacks = (ULONG_PTR)(&before_callbacks + 1),
};
int _fltused;
const void *const type_info_methods __asm__("\"??_7type_info@@6B@\"") = NULL;

/* Rust reads its arguments from Windows. */
void mainCRTStartup(void)
{
    ExitProcess(main(0, NULL));
}

/* GCC's stack probe takes the same registers as Microsoft's. */
__asm__(".text\n.globl __chkstk\n__chkstk: jmp ___chkstk_ms");
