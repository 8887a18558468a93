/*
 * One object's marks. What an object should carry follows from the user's own descriptor and the
 * anchors on it and above it. So marking and revoking are one act: take off all that is Cordon's,
 * and put on what those anchors call for.
 */
#ifndef CORDON_WIN_MARKS_H
#define CORDON_WIN_MARKS_H

#include "win/acl/sid.h"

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
void *cordon_native_descriptor(const descriptor *wanted, private_descriptor *made);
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

#endif
