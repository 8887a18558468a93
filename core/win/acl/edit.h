/* Changing one object's descriptor with whatever rights the user has on it. */
#ifndef CORDON_WIN_EDIT_H
#define CORDON_WIN_EDIT_H

#include "win/os/walk.h"

/* Opens it to change its descriptor or, failing that, to read it. */
HANDLE cordon_open_to_edit(object_name name);

/*
 * Makes `bench->wanted` the descriptor of `object`, which is `name` and has `bench->found`.
 */
bool cordon_edit(HANDLE object, object_name name, workbench *bench);

/* Refuses, naming the object's owner and the remedy. Call it while GetLastError() holds. */
cordon_status cordon_fail_to_edit(cordon_error *error, const char *purpose, const char *path);

#endif
