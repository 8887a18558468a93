/*
 * The distribution builds jansson and the C++ runtime for glibc. They call only standard functions,
 * which musl has too, and these few names of glibc's own.
 */
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

char __libc_single_threaded; /* 0 promises nothing */

/* The checked forms that _FORTIFY_SOURCE calls. `room` is the size that the compiler saw. */

int __vsnprintf_chk(char *text, size_t size, int level, size_t room, const char *format,
                    va_list values)
{
    (void)level;
    if (size > room)
        abort();
    return vsnprintf(text, size, format, values);
}

int __snprintf_chk(char *text, size_t size, int level, size_t room, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    int length = __vsnprintf_chk(text, size, level, room, format, values);
    va_end(values);
    return length;
}

char *__strncpy_chk(char *copy, const char *text, size_t size, size_t room)
{
    if (size > room)
        abort();
    return strncpy(copy, text, size);
}

#ifdef DLFO_EH_SEGMENT_TYPE
/* The unwinder asks where the tables for an address are. A static program has one set. */
int _dl_find_object(void *address, struct dl_find_object *result)
{
    extern char __GNU_EH_FRAME_HDR[];

    (void)address;
    *result = (struct dl_find_object){.dlfo_eh_frame = __GNU_EH_FRAME_HDR};
    return 0;
}
#endif
