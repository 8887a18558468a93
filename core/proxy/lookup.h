/* Name lookups that can be walked away from. */
#ifndef CORDON_LOOKUP_H
#define CORDON_LOOKUP_H

#include "proxy/host.h"

typedef struct address_list {
    ip_address items[16];
    size_t count;
} address_list;

/* The host's addresses, best first. None if it has none, or as soon as `bell` rings. */
address_list cordon_look_up(intptr_t bell, const endpoint *target);

#endif
