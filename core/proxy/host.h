/* Host names and addresses, and the rules that allow them. Nothing here touches the network. */
#ifndef CORDON_HOST_H
#define CORDON_HOST_H

#include "proxy/socket.h"
#include "base/base.h"

enum { LONGEST_HOST_NAME = 253 };

typedef struct endpoint {
    /* One spelling for each host, safe to print: lower case, no final dot, IPv6 in brackets. */
    char host[LONGEST_HOST_NAME + 1];
    unsigned port; /* 0: none was given */
    bool is_address;
    ip_address address;
} endpoint;

/* Reads HOST[:PORT]. Returns what is wrong with it, or NULL. */
const char *cordon_endpoint_parse(span text, endpoint *parsed);
endpoint cordon_endpoint_at(const ip_address *address, unsigned port);
/* Whether the host is a name below `domain`, by whole labels. */
bool cordon_is_subdomain(const endpoint *target, const char *domain);
/* localhost, 127.0.0.1 or ::1: the hosts that the command is told to reach without the proxy. */
bool cordon_is_localhost(const endpoint *target);

bool cordon_rules_allow(const text_list *rules, const endpoint *target);

bool cordon_address_within(const ip_address *address, const ip_address *network, unsigned bits);
/* Whether it leads to this machine, its local networks or a cloud's metadata service. */
bool cordon_address_is_internal(const ip_address *address);

#endif
