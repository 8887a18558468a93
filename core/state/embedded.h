/* Files built into the library. embed.cmake writes their definitions. */
#ifndef CORDON_EMBEDDED_H
#define CORDON_EMBEDDED_H

#include <stddef.h>

typedef struct embedded_file {
    const unsigned char *bytes;
    size_t size;
} embedded_file;

extern const embedded_file cordon_embedded_helper;
/* Empty where Python needs no help. */
extern const embedded_file cordon_embedded_python;
extern const char cordon_embedded_name[];

#endif
