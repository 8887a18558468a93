/* A policy as it was asked for: checked text, with no path resolved yet. */
#ifndef CORDON_POLICY_H
#define CORDON_POLICY_H

#include "arena.h"
#include "cordon.h"

enum { SETTING_COUNT = CORDON_STATE + 1 };

typedef struct setting_value {
    const char *text;
    const char *origin;
    const char *folder; /* where a relative root starts; NULL: the current folder */
} setting_value;

typedef LIST(setting_value) value_list;

/* Who hears facts. */
typedef struct audience {
    cordon_listener *listener;
    void *context;
} audience;

struct cordon_policy {
    arena memory;
    value_list values[SETTING_COUNT];
    setting_value source;
    audience hears;
    bool promises_wait;
    bool is_trial; /* Cordon's own trial: its workspace lies in the state folder */
};

/* The value in force of a setting that is no list. Its text is NULL if it has no default. */
setting_value cordon_policy_get(const cordon_policy *policy, cordon_setting setting);
/* Whether a choice of two is not at its default. */
bool cordon_policy_departs(const cordon_policy *policy, cordon_setting choice);
const char *cordon_setting_name(cordon_setting setting);
/* Reads a decimal count of units. False if it is no such number, or absurdly long. */
bool cordon_parse_duration(const char *text, unsigned unit_seconds, uint64_t *milliseconds);

/* Passes a fact on, with "" for each text left NULL. */
void cordon_tell(const audience *hears, cordon_fact fact);

#endif
