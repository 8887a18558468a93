/* SPDX-License-Identifier: LGPL-2.1-or-later */
#include "config.h"

#include "ntsec_acl.h"

static const struct sid creator_owner = {
    SID_REVISION, 1, SECURITY_CREATOR_SID_AUTHORITY, {SECURITY_CREATOR_OWNER_RID}};
static const struct sid creator_group = {
    SID_REVISION, 1, SECURITY_CREATOR_SID_AUTHORITY, {SECURITY_CREATOR_GROUP_RID}};

void ntsec_acl_start(struct ntsec_acl *list, const struct sid *owner, const struct sid *group)
{
    list->owner = owner;
    list->group = group;
    list->mapping = &file_type.mapping;
    list->overflowed = 0;
    list->acl = (struct acl){.revision = ACL_REVISION, .size = sizeof(struct acl)};
}

static void append(struct ntsec_acl *list, int type, const struct sid *sid, int flags,
                   unsigned int mask)
{
    size_t used = list->acl.size - sizeof(list->acl);

    if (used + sizeof(struct ace) + sid_len(sid) > sizeof(list->aces)) {
        list->overflowed = 1;
        return;
    }
    list->acl.size += set_ace((struct ace *)(list->aces + used), sid, type, flags, mask)->size;
    list->acl.count++;
}

void ntsec_acl_allow(struct ntsec_acl *list, const struct sid *sid, int flags, unsigned int mask)
{
    append(list, ACCESS_ALLOWED_ACE_TYPE, sid, flags, mask);
}

void ntsec_acl_label(struct ntsec_acl *list, unsigned int level, unsigned int policy)
{
    struct sid sid = {SID_REVISION, 1, SECURITY_MANDATORY_LABEL_AUTHORITY, {level}};

    append(list, SYSTEM_MANDATORY_LABEL_ACE_TYPE, &sid, 0, policy);
}

/* An effective ACE holds no generic rights or CREATOR SIDs, so one that must pass those on to
 * children is split in two. An explicit ACE with generic rights is only mapped, as Wine's
 * test_CreateDirectoryA records. */
static void append_effective(struct ntsec_acl *list, const struct ace *ace, int flags)
{
    const struct sid *sid = ntsec_ace_sid(ace);
    const struct sid *trustee = sid;
    unsigned int mask = map_access(ace->mask, list->mapping);

    if (equal_sid(sid, &creator_owner))
        trustee = list->owner;
    else if (equal_sid(sid, &creator_group))
        trustee = list->group;

    if (flags & INHERIT_ONLY_ACE) {
        append(list, ace->type, sid, flags, ace->mask);
    } else if (trustee == sid && (mask == ace->mask || !(flags & INHERITED_ACE))) {
        append(list, ace->type, sid, flags, mask);
    } else {
        append(list, ace->type, trustee, flags & ~(NTSEC_INHERITABLE | NO_PROPAGATE_INHERIT_ACE),
               mask);
        if (flags & NTSEC_INHERITABLE)
            append(list, ace->type, sid, flags | INHERIT_ONLY_ACE, ace->mask);
    }
}

void ntsec_acl_copy(struct ntsec_acl *list, const struct acl *source, int skipped_flags)
{
    const struct ace *ace = NULL;
    unsigned int seen = 0;

    while ((ace = ntsec_next_ace(source, ace, &seen))) {
        if (!(ace->flags & skipped_flags))
            append_effective(list, ace, ace->flags);
    }
}

void ntsec_acl_inherit(struct ntsec_acl *list, const struct acl *parent, int folder)
{
    const struct ace *ace = NULL;
    unsigned int seen = 0;

    while ((ace = ntsec_next_ace(parent, ace, &seen))) {
        int effective = ace->flags & (folder ? CONTAINER_INHERIT_ACE : OBJECT_INHERIT_ACE);
        int passes_on = folder && !(ace->flags & NO_PROPAGATE_INHERIT_ACE);
        int onward = passes_on ? ace->flags & NTSEC_INHERITABLE : 0;

        if (effective || onward)
            append_effective(list, ace,
                             INHERITED_ACE | onward | (effective ? 0 : INHERIT_ONLY_ACE));
    }
}

size_t ntsec_sd_size(const struct security_descriptor *sd)
{
    return sizeof(*sd) + sd->owner_len + sd->group_len + sd->sacl_len + sd->dacl_len;
}

struct security_descriptor *ntsec_make_sd(unsigned int control, const struct ntsec_acl *sacl,
                                          const struct ntsec_acl *dacl)
{
    struct security_descriptor header = {
        .control = (control & ~SE_SACL_PRESENT) | SE_DACL_PRESENT,
        .owner_len = sid_len(sacl->owner),
        .group_len = sid_len(sacl->group),
        .dacl_len = dacl ? dacl->acl.size : 0,
    };
    struct security_descriptor *sd;
    char *lists;

    if (sacl->overflowed || (dacl && dacl->overflowed)) {
        set_error(STATUS_BAD_INHERITANCE_ACL);
        return NULL;
    }
    if (sacl->acl.count) {
        header.control |= SE_SACL_PRESENT;
        header.sacl_len = sacl->acl.size;
    }
    sd = mem_alloc(ntsec_sd_size(&header));
    if (!sd)
        return NULL;
    *sd = header;
    lists = copy_sid(copy_sid((struct sid *)(sd + 1), sacl->owner), sacl->group);
    memcpy(lists, (const char *)sacl + offsetof(struct ntsec_acl, acl), header.sacl_len);
    if (dacl)
        memcpy(lists + header.sacl_len, (const char *)dacl + offsetof(struct ntsec_acl, acl),
               header.dacl_len);
    return sd;
}

const struct acl *ntsec_dacl(const struct security_descriptor *sd)
{
    int present;

    return sd ? sd_get_dacl(sd, &present) : NULL;
}

const struct acl *ntsec_sacl(const struct security_descriptor *sd)
{
    int present;

    return sd ? sd_get_sacl(sd, &present) : NULL;
}

const struct ace *ntsec_label(const struct security_descriptor *sd)
{
    const struct acl *sacl = ntsec_sacl(sd);
    const struct ace *ace = NULL;
    unsigned int seen = 0;

    while ((ace = ntsec_next_ace(sacl, ace, &seen))) {
        if (ace->type == SYSTEM_MANDATORY_LABEL_ACE_TYPE && !(ace->flags & INHERIT_ONLY_ACE))
            break;
    }
    return ace;
}
