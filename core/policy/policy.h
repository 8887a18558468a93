/* The policy that was asked for, and the plan that it resolves to. */
#ifndef CORDON_POLICY_H
#define CORDON_POLICY_H

#include "git/git.h"

/* A policy as it was asked for: checked text, with no path resolved yet. */

enum { SETTING_COUNT = CORDON_START_IN + 1 };

typedef struct setting_value {
    const char *text;
    const char *origin;
    const char *folder; /* where a relative root starts; NULL: the current folder */
} setting_value;

typedef LIST(setting_value) value_list;

struct cordon_policy {
    arena memory;
    value_list values[SETTING_COUNT];
    setting_value source;
    fact_listener listener;
    int64_t started;      /* on cordon_clock(), if the timeout counts from before the spawn */
    size_t leading_rules; /* those for variables that come before CORDON_HIDE_SECRETS's own */
};

/* The value in force of a setting that is no list. Its text is NULL if it has no default. */
setting_value cordon_policy_get(const cordon_policy *policy, cordon_setting setting);
/* Whether a choice of two is not at its default. */
bool cordon_policy_departs(const cordon_policy *policy, cordon_setting choice);
const char *cordon_setting_name(cordon_setting setting);
/* Reads a decimal count of units. False if it is no such number, or absurdly long. */
bool cordon_parse_duration(const char *text, unsigned unit_seconds, uint64_t *milliseconds);

/* A policy resolved against the disk: all that a back end needs to know, in canonical paths. */

typedef struct plan_root {
    const char *path;
    const char *origin;
} plan_root;

/* Weakest first. */
typedef enum restriction {
    PROTECT_THIS_RUN, /* --protect: read-only in the runs that ask for it */
    PROTECT_ALWAYS,   /* read-only in every run */
    HIDE_THIS_RUN     /* unreadable and unchangeable */
} restriction;

/*
 * A path that wins over the roots. No part of it is a link, except that it may be a link
 * itself; what the link leads to is then restricted too. The folders between it and its root
 * must not be renamed. If it is missing, as its parents may be too, it must not be created.
 */
typedef struct restricted_path {
    const char *path;
    const char *rule;
    const char *origin;
    const char *pattern; /* the one that matched it, or NULL */
    restriction kind;
    file_kind found;
    bool is_file;          /* if it is missing, its placeholder has to be an empty file */
    const plan_root *root; /* the innermost root that holds it, or NULL */
} restricted_path;

typedef LIST(restricted_path) restricted_list;

/* With `--git commit`: a folder that the command can write, and that git uses for `git_dir`. */
typedef struct private_git {
    const char *folder; /* NULL if there is none */
    const char *work_tree, *git_dir;
    const char *program; /* the real git */
    /* Where the folder is mounted: what it would cover, and where each of those is shown instead.
     */
    text_list sources, targets;
} private_git;

typedef struct run_plan {
    arena memory;
    fact_listener listener;

    const char *workspace;
    const char *start;       /* where the command starts */
    LIST(plan_root) roots;   /* the workspace first; they may nest; none in a read-only run */
    LIST(size_t) root_order; /* their indexes, sorted by path */
    LIST(plan_root) writable_files; /* single files outside the roots */
    /* Parents first. Each has a root or is hidden, and none lies within one as strong. */
    restricted_list restricted;
    restricted_list redundant; /* the rest, which only explanations need */
    text_list missing_hidden;  /* hidden paths outside the roots that do not exist yet */

    git_search git;
    bool commits;
    private_git private_git;

    const char *home;   /* the user's, or NULL */
    const char *state;  /* Cordon's own folder, which may not exist yet */
    const char *helper; /* in `state`: the folder of this build's helper files */
    const char *cache;  /* in `state`, writable, kept between runs; NULL in a read-only run */

    bool network;
    text_list allowed_hosts, published_ports, allowed_sockets;
    text_list variable_rules; /* PATTERN, !PATTERN or NAME=VALUE; the last that matches decides */
    /* core/env fills these in. */
    const char *const *arguments; /* the command's, during the spawn */
    text_list tool_variables;     /* NAME=VALUE */
    text_list replaced_files; /* Linux: each a path, then the text that the command finds there */

    bool compatible;
    bool reports_denials;
    text_list denied_paths; /* those that have been reported */
    bool layer;             /* Windows: the compatibility layer goes into each process */
    uint64_t timeout_ms;    /* 0: none */
    int64_t deadline;       /* on cordon_clock(), counted from the start of planning; 0: none */
    uint32_t keep_seconds;
} run_plan;

/* Reads the disk and changes nothing. Free the plan whatever the result. */
cordon_status cordon_plan_make(run_plan *plan, const cordon_policy *policy, cordon_error *error);
void cordon_plan_free(run_plan *plan);

/* The canonical state folder of a policy, or with NULL the default one. */
cordon_status cordon_plan_state(arena *memory, const cordon_policy *policy, const char **state,
                                cordon_error *error);

/* roots.c */

enum { PROTECTED_NAME_COUNT = 3 };
extern const char *const cordon_protected_names[PROTECTED_NAME_COUNT];

cordon_status cordon_add_roots(run_plan *plan, const cordon_policy *policy, cordon_error *error);
/* Call it once the restricted paths are known. */
cordon_status cordon_add_sockets(run_plan *plan, const cordon_policy *policy, cordon_error *error);
cordon_status cordon_check_writable_files(run_plan *plan, cordon_error *error);
/* The innermost root that holds `path`, or NULL. */
const plan_root *cordon_plan_root_of(const run_plan *plan, const char *path);
/* A root that is or lies within `folder`, or NULL. */
const plan_root *cordon_plan_root_within(const run_plan *plan, const char *folder);
/* The user's canonical home folder, or NULL. */
const char *cordon_true_home(arena *memory);
/* Why a canonical folder can never be a root, or NULL if it can. */
const char *cordon_root_objection(arena *memory, const char *path, const char *home);

/* restricted_paths.c. `like` gives the rule, the origin and the kind. */

/* Protects each link on the way to a path, or a command could point it somewhere else. */
void cordon_restrict_links(run_plan *plan, const resolved_path *target, restricted_path like);
/* Restricts a path, and protects the links that lead to it. */
void cordon_restrict(run_plan *plan, const resolved_path *target, restricted_path like);
/* Puts them in order, sets the redundant ones aside, and refuses a root inside one. */
cordon_status cordon_finish_restrictions(run_plan *plan, cordon_error *error);

/* Whether `path` is, holds or lies within a restricted path. */
bool cordon_plan_restricts(const run_plan *plan, const char *path);

/* asked_paths.c and patterns.c: the values of --protect and --hide. */

cordon_status cordon_restrict_asked(run_plan *plan, const value_list *values, restriction kind,
                                    cordon_error *error);
/* Restricts what `pattern` matches below the canonical `folder`, if any, and adds to `*count`. */
cordon_status cordon_restrict_matches(run_plan *plan, const char *folder, const char *pattern,
                                      restricted_path like, size_t *count, cordon_error *error);
/* The same for one match, which lies in `folder`. */
cordon_status cordon_restrict_match(run_plan *plan, const char *path, const char *folder,
                                    restricted_path like, size_t *count, cordon_error *error);

/* secrets.c: what --hide-secrets covers. */

extern const char cordon_secret_rule[];

cordon_status cordon_hide_secrets(run_plan *plan, const char *origin, cordon_error *error);
/* The policy's rules for variables, with those for secrets in their place. */
value_list cordon_variable_rules(arena *memory, const cordon_policy *policy);

/* repositories.c */

cordon_status cordon_protect_repositories(run_plan *plan, cordon_error *error);
/* Refuses `--git commit` where it cannot work. Call it once all paths are restricted. */
cordon_status cordon_check_commits(run_plan *plan, cordon_error *error);
/* Call these around the command. The second is due even if the first, or the launch, failed. */
cordon_status cordon_watch_repositories(run_plan *plan, cordon_error *error);
cordon_status cordon_check_repositories(run_plan *plan, cordon_error *error);

/* explain.c */

/* Tells the listener the resolved policy. */
void cordon_describe(run_plan *plan, const cordon_policy *policy);
/* A CORDON_FACT_VERDICT. `policy` may be NULL, and only gives the origin of a read-only mode. */
cordon_fact cordon_verdict(run_plan *plan, const cordon_policy *policy, resolved_path place);

/* The hidden files in the index of the workspace's repository, if `git_dir` is its own or NULL. */
git_index cordon_find_hidden_tracked(arena *memory, const run_plan *plan, const char *git_dir);

/* denials.c: reports an absolute path on which the command failed, once, if the plan denies that.
 */
typedef enum denied_access { DENIED_READ, DENIED_WRITE } denied_access;
void cordon_report_denial(run_plan *plan, const char *path, denied_access access);

#endif
