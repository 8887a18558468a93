#ifndef CORDON_WIN_ACL_H
#define CORDON_WIN_ACL_H

#include "win/os/os.h"

/*
 * Cordon's synthetic SIDs: S-1-4-KIND-USER-KEY[-OWNER]. They are computed, never stored, and say
 * what they are for, so a descriptor alone is enough to take the marks off again.
 */

/* The integrity of sandboxed commands and their roots: above Low, below all that has no label. */
enum { SANDBOX_LEVEL = 6144 };

/* These numbers are on users' disks. */
typedef enum mark_kind {
    MARK_NONE = 0,
    /* Tokens carry these. */
    MARK_GRANT = 1,       /* allows writing in the root, temp folder or cache `key` */
    MARK_PROTECT = 2,     /* denies it in the protected path `key` */
    MARK_DENY_ALL = 3,    /* denies it to every run */
    MARK_DENY_OTHERS = 4, /* denies it to every run that no earlier entry allowed */
    /* An anchor says that the tree below the object `key` is completely marked. */
    ANCHOR_ROOT = 5,
    ANCHOR_PROTECT_ALWAYS = 6, /* for as long as the root `owner` is */
    ANCHOR_PROTECT = 7,        /* likewise */
    ANCHOR_HIDE = 8,
    /* Notes say how to get the user's own descriptor back. */
    NOTE_ADDED = 9, /* Cordon added the ordinary-looking entry number `key` */
    NOTE_LABEL = 10 /* the label was level `key`, with flags and policy `owner` */
} mark_kind;

typedef struct mark {
    mark_kind kind;
    uint64_t key, owner;
} mark;

typedef LIST(mark) mark_list;

typedef struct sid {
    BYTE revision, count;
    SID_IDENTIFIER_AUTHORITY authority;
    DWORD parts[SID_MAX_SUB_AUTHORITIES];
} sid;

extern const sid cordon_everyone, cordon_administrators;

/* The process's user, or NULL. Marks mean nothing until this has succeeded once. */
const sid *cordon_user(void);
bool cordon_is_administrator(void);
sid cordon_mark_sid(mark meaning);
/* MARK_NONE unless it is one of this user's marks. */
mark cordon_sid_mark(const sid *trustee);
sid cordon_level_sid(DWORD level);
bool cordon_same_sid(const sid *left, const sid *right);

/* Adds to an ACL in a buffer of `room` bytes, whose size stays just what it holds. */
void cordon_acl_start(ACL *acl, BYTE revision);
bool cordon_acl_copy(ACL *acl, size_t room, const ACE_HEADER *entry);
bool cordon_acl_add(ACL *acl, size_t room, BYTE type, BYTE flags, DWORD mask, const sid *trustee);

/* For an object that Cordon makes. It points into itself, so it cannot be copied. */
typedef struct sd_builder {
    SECURITY_DESCRIPTOR descriptor;
    BYTE flags;
    union {
        ACL acl;
        DWORD room[128];
    } dacl, label;
} sd_builder;

/* A protected DACL that allows `mask` to the user and SYSTEM; `flags` are its inheritance. */
bool cordon_sd_private(sd_builder *made, DWORD mask, BYTE flags);
void cordon_sd_allow(sd_builder *made, DWORD mask, const sid *trustee);
/* A descriptor with no DACL of its own, to which a label can be added. */
void cordon_sd_empty(sd_builder *made, BYTE flags);
void cordon_sd_label(sd_builder *made, DWORD level, DWORD policy);

/*
 * One object's marks. What an object should carry follows from the user's own descriptor and the
 * anchors on it and above it. So marking and revoking are one act: take off all that is Cordon's,
 * and put on what those anchors call for.
 */

enum {
    /* With DELETE but not FILE_DELETE_CHILD, and no right to change the marks. */
    GRANTED_RIGHTS = FILE_ALL_ACCESS & ~(FILE_DELETE_CHILD | WRITE_DAC | WRITE_OWNER),
    /* Without SYNCHRONIZE and READ_CONTROL, which reading needs. */
    DENIED_RIGHTS = FILE_WRITE_DATA | FILE_APPEND_DATA | FILE_WRITE_EA | FILE_DELETE_CHILD |
                    FILE_WRITE_ATTRIBUTES | DELETE | WRITE_DAC | WRITE_OWNER,
    INHERITABLE = OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE,
    NO_WRITING = SYSTEM_MANDATORY_LABEL_NO_WRITE_UP,
    NO_ACCESS = SYSTEM_MANDATORY_LABEL_VALID_MASK,
    /* This odd policy tells the folders that Cordon made from the user's. */
    MADE_BY_CORDON = NO_WRITING | SYSTEM_MANDATORY_LABEL_NO_EXECUTE_UP,
    MEDIUM_LEVEL = SECURITY_MANDATORY_MEDIUM_RID
};

typedef struct label {
    bool present;
    BYTE flags;
    DWORD policy, level; /* without a label, what Windows assumes */
} label;

typedef union acl_buffer {
    ACL acl;
    DWORD room[0x4000];
} acl_buffer;

/* An object's DACL and label. It points into itself, so it cannot be copied. */
typedef struct descriptor {
    SECURITY_DESCRIPTOR_CONTROL control;
    const ACL *dacl; /* NULL: a null DACL */
    label label;
    acl_buffer buffer;
} descriptor;

/* The anchors on an object and above it, innermost first. */
typedef struct scope {
    const struct scope *outer;
    mark anchor;
} scope;

typedef struct marking {
    const scope *anchors;
    const scope *above;   /* where those on the object itself end */
    mark_list unfinished; /* anchors that count, but are not to be written yet */
    bool is_folder, is_program;
    bool by_administrator;
    bool is_shared;    /* it has a hard link somewhere else, so it gets no grant */
    bool stays_hidden; /* it was hidden under another of its names */
} marking;

bool cordon_read_descriptor(HANDLE object, descriptor *found);
/* Which of DACL_ and LABEL_SECURITY_INFORMATION differ. */
DWORD cordon_descriptor_changes(const descriptor *from, const descriptor *to);
/* As Windows takes it, built in `made`. */
void *cordon_native_descriptor(const descriptor *wanted, sd_builder *made);
bool cordon_write_descriptor(HANDLE object, const descriptor *wanted, DWORD parts);

bool cordon_has_mark(const descriptor *found, mark wanted);
bool cordon_has_kind(const descriptor *found, mark_kind kind);
bool cordon_is_listed(const mark_list *marks, mark wanted);
/* Whether an object still has what the anchor above it, or on it, is there for. */
bool cordon_is_marked_for(const descriptor *found, mark anchor);
bool cordon_scope_has(const scope *anchors, mark_kind kind);
bool cordon_is_sealed(const scope *anchors);

/* The user's own descriptor. */
void cordon_strip_marks(const descriptor *found, descriptor *own);
/* The label that a granted file has while commands run, or with `lowered` false, at rest. */
label cordon_granted_label(const descriptor *own, bool lowered);
/* These fail if the ACL has no room. */
bool cordon_add_marks(const descriptor *found, const descriptor *own, const marking *how,
                      descriptor *marked);
/* For a moment, gives the user the WRITE_OWNER that setting a label takes. */
bool cordon_lend_ownership(const descriptor *found, descriptor *lent);

/* Visiting all that lies below a folder, by handle, on several threads, parents first. */

/* Room for one thread to work on one object. */
typedef struct workbench {
    descriptor found, own, wanted;
} workbench;

typedef struct walk_step {
    object_name name;
    const FILE_ID_BOTH_DIR_INFO *entry;
    uint64_t parent_id;
    workbench *bench;
    const scope *anchors; /* the parent's; the visitor may put the entry's own in their place */
    HANDLE folder;        /* from cordon_open_listing, if the visitor wants to go into the entry */
} walk_step;

typedef struct walk walk;

struct walk {
    /* Called on any thread. False stops the walk. */
    bool (*visit)(walk *self, walk_step *step);
    const fact_listener *listener; /* of progress; may be NULL */
    const char *path;
    /* Results */
    volatile LONG64 count;
    DWORD code; /* why a folder could not be listed, or 0 */
};

/* Takes over `folder`, a handle from cordon_open_listing. True if nothing stopped the walk. */
bool cordon_walk(walk *self, HANDLE folder, const scope *anchors);

/* Whether Windows would start a file of this name, and so heed its label. */
bool cordon_is_program(const wchar_t *name, size_t length);

/* Looking at the entries of an ACL that Windows, or sid.c, has made well-formed. */

static inline const ACE_HEADER *ace_after(const ACE_HEADER *entry)
{
    return (const ACE_HEADER *)((const BYTE *)entry + entry->AceSize);
}

static inline const ACE_HEADER *first_ace(const ACL *acl)
{
    return acl ? (const ACE_HEADER *)(acl + 1) : NULL;
}

static inline const ACE_HEADER *end_of_aces(const ACL *acl)
{
    const ACE_HEADER *entry = first_ace(acl);

    for (WORD i = 0; acl && i < acl->AceCount; i++)
        entry = ace_after(entry);
    return entry;
}

/* A null ACL has no entries. */
#define FOR_EACH_ACE(entry, acl)                                                                   \
    for (const ACE_HEADER *(entry) = first_ace(acl), *entry##_end = end_of_aces(acl);              \
         (entry) != entry##_end; (entry) = ace_after(entry))

static inline DWORD ace_mask(const ACE_HEADER *entry)
{
    return ((const ACCESS_ALLOWED_ACE *)entry)->Mask;
}

/* For allow, deny, conditional and label entries. */
static inline const sid *ace_sid(const ACE_HEADER *entry)
{
    return (const sid *)&((const ACCESS_ALLOWED_ACE *)entry)->SidStart;
}

static inline mark ace_mark(const ACE_HEADER *entry)
{
    return entry->AceType <= ACCESS_DENIED_ACE_TYPE ? cordon_sid_mark(ace_sid(entry))
                                                    : (mark){MARK_NONE, 0, 0};
}

static inline label no_label(void)
{
    return (label){false, 0, NO_WRITING, MEDIUM_LEVEL};
}

/* Changing one object's descriptor with whatever rights the user has on it. */

/* Opens it to change its descriptor or, failing that, to read it. */
HANDLE cordon_open_to_edit(object_name name);

/*
 * Makes `bench->wanted` the descriptor of `object`, which is `name` and has `bench->found`.
 */
bool cordon_edit(HANDLE object, object_name name, workbench *bench);

/* Refuses, naming the object's owner and the remedy. Call it while GetLastError() holds. */
cordon_status cordon_fail_to_edit(cordon_error *error, const char *purpose, const char *path);

/*
 * Hard links share one descriptor, so a grant on one name would open the others. A file gets one
 * only when a walk has met all of its names, under the same anchors.
 */

typedef struct link_census {
    arena memory;
    struct linked_file **buckets;
    size_t size, count;
} link_census;

/* Counts this name, and says whether it was the file's last. Not for two threads at once. */
bool cordon_count_link(link_census *census, const object_facts *file, const walk_step *name);

/* Looking for files that have been moved into a marked tree, without walking all of it. */

/* Whether all that has changed below `folder` since then is still marked for `anchor`. */
bool cordon_audit(HANDLE folder, mark anchor, uint64_t since);

typedef struct stray {
    const char *path;
    uint64_t id;
} stray;

typedef LIST(stray) strays;

/*
 * Finds what has come into a root, or into a folder at its top, since then and lacks its grant.
 * False if the top holds too much to be listed at every launch.
 */
bool cordon_find_strays(arena *memory, HANDLE root, uint64_t key, uint64_t since, strays *found);

#endif
