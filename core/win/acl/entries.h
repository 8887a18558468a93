/* Looking at the entries of an ACL that Windows, or sid.c, has made well-formed. */
#ifndef CORDON_WIN_ENTRIES_H
#define CORDON_WIN_ENTRIES_H

#include "win/acl/marks.h"

static inline const ACE_HEADER *entry_after(const ACE_HEADER *entry)
{
    return (const ACE_HEADER *)((const BYTE *)entry + entry->AceSize);
}

static inline const ACE_HEADER *entries_start(const ACL *acl)
{
    return acl ? (const ACE_HEADER *)(acl + 1) : NULL;
}

static inline const ACE_HEADER *entries_end(const ACL *acl)
{
    const ACE_HEADER *entry = entries_start(acl);

    for (WORD i = 0; acl && i < acl->AceCount; i++)
        entry = entry_after(entry);
    return entry;
}

/* A null ACL has no entries. */
#define FOR_EACH_ENTRY(entry, acl)                                                                 \
    for (const ACE_HEADER *(entry) = entries_start(acl), *entry##_end = entries_end(acl);          \
         (entry) != entry##_end; (entry) = entry_after(entry))

static inline DWORD entry_mask(const ACE_HEADER *entry)
{
    return ((const ACCESS_ALLOWED_ACE *)entry)->Mask;
}

/* For allow, deny, conditional and label entries. */
static inline const sid *entry_sid(const ACE_HEADER *entry)
{
    return (const sid *)&((const ACCESS_ALLOWED_ACE *)entry)->SidStart;
}

static inline mark entry_mark(const ACE_HEADER *entry)
{
    return entry->AceType <= ACCESS_DENIED_ACE_TYPE ? cordon_sid_mark(entry_sid(entry))
                                                    : (mark){MARK_NONE, 0, 0};
}

static inline label no_label(void)
{
    return (label){false, 0, NO_WRITING, MEDIUM_LEVEL};
}

#endif
