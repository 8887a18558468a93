#include "base/base.h"

static const char *const state_names[] = {
    [CORDON_IS_WORKSPACE] = "workspace",
    [CORDON_IS_ROOT] = "root",
    [CORDON_IS_COMMITS] = "commits",
    [CORDON_IS_TEMP] = "temp",
    [CORDON_IS_CACHE] = "cache",
    [CORDON_IS_PLACEHOLDER] = "placeholder",
    [CORDON_IS_WRITABLE] = "writable",
    [CORDON_IS_PROTECTED] = "protected",
    [CORDON_IS_READ_ONLY] = "read-only",
    [CORDON_IS_HIDDEN] = "hidden",
    [CORDON_IS_ENFORCED] = "enforced",
    [CORDON_IS_ADVISORY] = "advisory",
    [CORDON_IS_OFF] = "off",
    [CORDON_IS_HELD] = "held",
    [CORDON_IS_BROKEN] = "broken",
    [CORDON_IS_NOTE] = "note",
    [CORDON_IS_KEPT] = "kept",
    [CORDON_IS_SET] = "set",
    [CORDON_IS_STATE] = "state",
};

void cordon_notify(const fact_listener *listener, cordon_fact fact)
{
    const char **texts[] = {&fact.subject, &fact.state, &fact.reason, &fact.origin, &fact.remedy};

    if (!listener->callback)
        return;
    if (fact.state_code != CORDON_NO_STATE)
        fact.state = state_names[fact.state_code];
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (!*texts[i])
            *texts[i] = "";
    }
    listener->callback(listener->context, &fact);
}
