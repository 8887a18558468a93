/* The jobs of the helper program that is built into the library. Each returns an exit status. */
#ifndef CORDON_HELPER_H
#define CORDON_HELPER_H

#include "base/base.h"

/* Tries what the self-test checks, from its workspace. `port` is open outside, or 0. */
int helper_self_test(arena *memory, unsigned port);
/* Shows for a few seconds that it is alive. */
int helper_heartbeat(arena *memory);
/* Windows: the rest of the self-test, and the test of the compatibility layer. */
void helper_try_windows(arena *memory);
int helper_try_layer(arena *memory, bool is_child);

/* seed.c: adds what the user has downloaded to private folders. The variable
 * SEED_VARIABLE holds these fields for each, every one ended by SEED_SEPARATOR. */
enum { SEED_FROM, SEED_TO, SEED_PARTS, SEED_LINKED, SEED_LOCK, SEED_STAMP_NAME, SEED_WORDS };
#define SEED_STAMP ".cordon-seeded-"
#define SEED_VARIABLE "CORDON_SEEDS"
#define SEED_SEPARATOR "\x1f"
int helper_seed(arena *memory);
/* Copies a file unless the copy is newer. */
void helper_seed_file(arena *memory, const char *from, const char *to);
/* `lock` is the text of pnpm's lock file, or NULL. */
void helper_seed_store(const char *from, const char *to, const char *lock);

/* Windows: stays to take idle marks off. */
int helper_daemon(arena *memory);
/* Windows: starts the daemon at logon, from the copy in the state folder. */
int helper_logon(arena *memory, const char *program);
/* Windows: starts the real git, in the private git folder if it means the workspace's. */
int helper_git(arena *memory);

/* What those jobs share: a path in the current folder, and the port in the proxy variables. */
const char *helper_path(arena *memory, const char *name);
unsigned helper_proxy_port(arena *memory);

#endif
