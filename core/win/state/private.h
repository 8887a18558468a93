/* The temp folder and the cache: made with their marks, so they need no walk and no record. */
#ifndef CORDON_WIN_PRIVATE_H
#define CORDON_WIN_PRIVATE_H

#include "win/state/claim.h"

/* Makes the folder that `run` opens, and holds it in place. */
cordon_status cordon_make_temp(claims *all, mark run, const char **path, HANDLE *held,
                               cordon_error *error);
/* Makes the plan's cache unless it is there, and adds its SID to those that the token carries. */
cordon_status cordon_make_cache(claims *all, cordon_error *error);

#endif
