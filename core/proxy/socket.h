/*
 * TCP for POSIX and Winsock. Every socket is non-blocking, raises no SIGPIPE, and is inherited by
 * no child. A call that fails leaves its reason in cordon_os_code().
 */
#ifndef CORDON_SOCKET_H
#define CORDON_SOCKET_H

#include "proxy/proxy.h"

enum { NO_SOCKET = -1, FOREVER = -1 };

/* An IPv6 address. An IPv4 one is held as ::ffff:a.b.c.d. */
typedef struct ip_address {
    unsigned char bytes[16];
} ip_address;

enum { IPV4_OFFSET = 12 };
ip_address cordon_ipv4(const void *four_bytes);
bool cordon_is_ipv4(const ip_address *address);

/* A bell is a socket that becomes readable when rung, and stays so: one ring ends every wait. */
intptr_t cordon_bell_new(void);
void cordon_bell_ring(intptr_t bell);

typedef struct watch {
    intptr_t socket;
    bool to_read, to_write;
} watch;

/* True once either watch may be ready; false when time is up or `bell` (or NO_SOCKET) has rung. */
bool cordon_await(intptr_t bell, watch first, watch second, int milliseconds);
bool cordon_await_one(intptr_t bell, watch only, int milliseconds);
bool cordon_has_rung(intptr_t bell, int milliseconds);

bool cordon_never_block(intptr_t socket);
intptr_t cordon_accept(intptr_t listener);
intptr_t cordon_connect(intptr_t bell, const ip_address *address, unsigned port, int milliseconds);

/* Each returns a count of bytes, or one of these. Receiving 0 means that the peer has finished. */
enum { SOCKET_BROKEN = -1, SOCKET_BUSY = -2 };
int cordon_receive(intptr_t socket, char *bytes, size_t size);
int cordon_send(intptr_t socket, const char *bytes, size_t size);
/* The same, from what a call to the system has just returned. */
int cordon_socket_result(int64_t result);

void cordon_finish_sending(intptr_t socket);
/* Makes closing reset the connection, so that the peer cannot take a cut stream for a whole one. */
void cordon_reset_on_close(intptr_t socket);

#endif
