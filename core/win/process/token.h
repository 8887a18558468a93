/* Who the command is: the user, below the user's integrity, writing only where its SIDs allow. */
#ifndef CORDON_WIN_TOKEN_H
#define CORDON_WIN_TOKEN_H

#include "win/acl/acl.h"

/* Refuses if this process is already too low to mark anything. Gives its level. */
cordon_status cordon_own_level(DWORD *level, cordon_error *error);

/* For the processes, threads and other objects of one run: no other run can write to them. */
bool cordon_run_descriptor(sd_builder *made, mark run);

/* With `strict` false there are no restricting SIDs, only the floor. */
cordon_status cordon_make_token(arena *memory, mark run, const mark_list *carried, bool strict,
                                HANDLE *token, cordon_error *error);

/* Closes this process and thread to all that runs below `level`, even for reading or ending them.
 */
cordon_status cordon_shield_launcher(DWORD level, cordon_error *error);

#endif
