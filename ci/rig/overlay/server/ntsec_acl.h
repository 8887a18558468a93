/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Building ACLs and descriptors, with NT's rules of inheritance. */
#pragma once

#include "ntsec.h"

#define NTSEC_INHERITABLE (OBJECT_INHERIT_ACE | CONTAINER_INHERIT_ACE)

/* An ACL under construction. `owner` and `group` take the place of the CREATOR SIDs. */
struct ntsec_acl {
    const struct sid *owner;
    const struct sid *group;
    const generic_map_t *mapping; /* a file's, unless changed after ntsec_acl_start */
    int overflowed;
    struct acl acl;
    char aces[0xfff0];
};

void ntsec_acl_start(struct ntsec_acl *list, const struct sid *owner, const struct sid *group);
void ntsec_acl_allow(struct ntsec_acl *list, const struct sid *sid, int flags, unsigned int mask);
void ntsec_acl_label(struct ntsec_acl *list, unsigned int level, unsigned int policy);
/* Appends the ACEs of `source`, which may be NULL, that have none of `skipped_flags`. */
void ntsec_acl_copy(struct ntsec_acl *list, const struct acl *source, int skipped_flags);
void ntsec_acl_inherit(struct ntsec_acl *list, const struct acl *parent, int folder);

/* The owner and group are those of `sacl`. A NULL `dacl` is the null DACL. Free the result. */
struct security_descriptor *ntsec_make_sd(unsigned int control, const struct ntsec_acl *sacl,
                                          const struct ntsec_acl *dacl);
size_t ntsec_sd_size(const struct security_descriptor *sd);

/* Each gives NULL if `sd` is NULL or lacks that part. */
const struct acl *ntsec_dacl(const struct security_descriptor *sd);
const struct acl *ntsec_sacl(const struct security_descriptor *sd);
const struct ace *ntsec_label(const struct security_descriptor *sd);

static inline const struct sid *ntsec_ace_sid(const struct ace *ace)
{
    return (const struct sid *)(ace + 1);
}

static inline unsigned int ntsec_label_level(const struct ace *label)
{
    return label ? ntsec_ace_sid(label)->sub_auth[0] : SECURITY_MANDATORY_MEDIUM_RID;
}

/* Walks an ACL that may be NULL: pass NULL for the first ACE; gives NULL after the last. */
static inline const struct ace *ntsec_next_ace(const struct acl *acl, const struct ace *ace,
                                               unsigned int *seen)
{
    if (!acl || (*seen)++ == acl->count)
        return NULL;
    return ace ? ace_next(ace) : ace_first(acl);
}
