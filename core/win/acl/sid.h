/*
 * Cordon's synthetic SIDs: S-1-4-KIND-USER-KEY[-OWNER]. They are computed, never stored, and say
 * what they are for, so a descriptor alone is enough to take the marks off again.
 */
#ifndef CORDON_WIN_SID_H
#define CORDON_WIN_SID_H

#include "win/os/win.h"

/* The integrity of sandboxed commands and their roots: above Low, below all that has no label. */
enum { FLOOR_LEVEL = 6144 };

/* These numbers are on users' disks. */
typedef enum mark_kind {
    MARK_NONE = 0,
    /* Tokens carry these. */
    MARK_GRANT = 1,   /* allows writing in the root, temp folder or cache `key` */
    MARK_PROTECT = 2, /* denies it in the protected path `key` */
    MARK_SEAL = 3,    /* denies it to every run */
    MARK_FENCE = 4,   /* denies it to every run that no earlier entry allowed */
    /* An anchor says that the tree below the object `key` is completely marked. */
    ANCHOR_ROOT = 5,
    ANCHOR_SEAL = 6,    /* for as long as the root `owner` is */
    ANCHOR_PROTECT = 7, /* likewise */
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
typedef struct private_descriptor {
    SECURITY_DESCRIPTOR descriptor;
    BYTE flags;
    union {
        ACL acl;
        DWORD room[128];
    } dacl, label;
} private_descriptor;

/* A protected DACL that allows `mask` to the user and SYSTEM; `flags` are its inheritance. */
bool cordon_private_descriptor(private_descriptor *made, DWORD mask, BYTE flags);
void cordon_private_allow(private_descriptor *made, DWORD mask, const sid *trustee);
/* A descriptor with no DACL of its own, to which a label can be added. */
void cordon_bare_descriptor(private_descriptor *made, BYTE flags);
void cordon_private_label(private_descriptor *made, DWORD level, DWORD policy);

#endif
