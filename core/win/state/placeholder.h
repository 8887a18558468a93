/*
 * Holding a guarded path in place for a run. A missing one gets an empty folder that no command can
 * change; overlapping runs share it, and the last to let go removes it.
 */
#ifndef CORDON_WIN_PLACEHOLDER_H
#define CORDON_WIN_PLACEHOLDER_H

#include "win/acl/marks.h"
#include "win/os/object.h"
#include "policy/policy.h"

/* While a handle is open like this, neither the object nor its parents can be renamed or deleted.
 */
enum {
    PIN_ACCESS = FILE_READ_DATA | FILE_READ_ATTRIBUTES | READ_CONTROL,
    PIN_SHARING = FILE_SHARE_READ | FILE_SHARE_WRITE
};

typedef struct pin {
    HANDLE handle;
    object_facts facts;
    bool is_placeholder;
} pin;

/* Goes down from the guard's open root, past no link. Unless it is a placeholder, fills `found`. */
cordon_status cordon_pin(arena *memory, HANDLE root, const restricted_path *guard, pin *held,
                         descriptor *found, cordon_error *error);
/* `scratch` is room to work in. */
void cordon_unpin(arena *memory, const restricted_path *guard, pin *held, descriptor *scratch);

/*
 * For a walk that meets a folder with this descriptor: removes it if a killed run left it. True if
 * the walk should pass it by, because it has gone or a run is using it.
 */
bool cordon_clear_placeholder(object_name name, const descriptor *found);

#endif
