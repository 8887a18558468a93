/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The access check: the DACL, the restricting SIDs' second pass, and the integrity label.
 * Part of token.c, after ntsec_token.h. */

enum pass { AS_USER, AS_RESTRICTED };

static int is_member(struct token *token, const struct sid *sid, int denying, enum pass pass)
{
    unsigned int counted = SE_GROUP_ENABLED | (denying ? SE_GROUP_USE_FOR_DENY_ONLY : 0);
    struct group *group;

    if (pass == AS_RESTRICTED)
        return is_restricting(token, sid);
    if (equal_sid(token->user, sid))
        return 1;
    group = find_group(token, sid);
    return group && (group->attrs & counted);
}

static unsigned int walk_dacl(struct token *token, const struct security_descriptor *sd,
                              const generic_map_t *map, enum pass pass)
{
    static const struct sid owner_rights = {SID_REVISION, 1, SECURITY_CREATOR_SID_AUTHORITY, {4}};
    const struct acl *dacl = ntsec_dacl(sd);
    const struct sid *owner = sd_get_owner(sd);
    int is_owner = owner && is_member(token, owner, 0, pass);
    /* To keep an owner's own rights, even READ_CONTROL, a restricted token must list the owner. */
    int keeps_rights = is_owner && (!token->restricting_size || is_restricting(token, owner));
    unsigned int implicit = keeps_rights ? READ_CONTROL | WRITE_DAC : 0;
    unsigned int allowed = 0;
    unsigned int denied = 0;
    const struct ace *ace = NULL;
    unsigned int seen = 0;

    if (!dacl)
        return ~0U;
    while ((ace = ntsec_next_ace(dacl, ace, &seen))) {
        int denying = ace->type == ACCESS_DENIED_ACE_TYPE;
        int for_owner = equal_sid(ntsec_ace_sid(ace), &owner_rights);

        if ((ace->flags & INHERIT_ONLY_ACE) || (!denying && ace->type != ACCESS_ALLOWED_ACE_TYPE))
            continue;
        if (for_owner)
            implicit = 0;
        if (for_owner ? !is_owner : !is_member(token, ntsec_ace_sid(ace), denying, pass))
            continue;
        if (denying)
            denied |= map_access(ace->mask, map) & ~allowed;
        else
            allowed |= map_access(ace->mask, map) & ~denied;
    }
    return allowed | implicit;
}

/* Assumed: to a write-restricted token, a write is the type's GENERIC_WRITE or a standard right
 * that modifies. That leaves FILE_DELETE_CHILD unchecked, as openai/codex#32915 saw on Windows. */
static unsigned int left_by_restricting(struct token *token, const struct security_descriptor *sd,
                                        const generic_map_t *map)
{
    unsigned int writes = (map->write | DELETE | WRITE_DAC | WRITE_OWNER | ACCESS_SYSTEM_SECURITY) &
                          ~(map->read | map->exec);

    if (!token->restricting_size)
        return ~0U;
    return walk_dacl(token, sd, map, AS_RESTRICTED) | (token->write_restricted ? ~writes : 0);
}

static unsigned int left_by_label(struct token *token, const struct security_descriptor *sd,
                                  const generic_map_t *map)
{
    const struct ace *label = ntsec_label(sd);
    unsigned int policy = label ? label->mask : SYSTEM_MANDATORY_LABEL_NO_WRITE_UP;

    if (token->integrity >= ntsec_label_level(label))
        return ~0U;
    return READ_CONTROL | SYNCHRONIZE |
           (policy & SYSTEM_MANDATORY_LABEL_NO_READ_UP ? 0 : map->read) |
           (policy & SYSTEM_MANDATORY_LABEL_NO_EXECUTE_UP ? 0 : map->exec) |
           (policy & SYSTEM_MANDATORY_LABEL_NO_WRITE_UP ? 0 : map->write);
}

unsigned int ntsec_granted(struct token *token, const struct security_descriptor *sd,
                           const generic_map_t *map)
{
    unsigned int granted = walk_dacl(token, sd, map, AS_USER) & map->all &
                           left_by_restricting(token, sd, map) & left_by_label(token, sd, map);

    if (token_find_privilege(token, SeTakeOwnershipPrivilege, TRUE))
        granted |= WRITE_OWNER;
    if (token_find_privilege(token, SeSecurityPrivilege, TRUE))
        granted |= ACCESS_SYSTEM_SECURITY;
    return granted;
}

/* The same check for AccessCheck and for every other kind of object. Gives 0 for a refusal. */
unsigned int ntsec_access_check(struct token *token, const struct security_descriptor *sd,
                                unsigned int desired, const generic_map_t *map)
{
    unsigned int needed = desired & ~MAXIMUM_ALLOWED;
    generic_map_t widened = *map;
    unsigned int granted;

    /* A caller's mapping need not cover all that it asks for. */
    widened.all |= needed & ~ACCESS_SYSTEM_SECURITY;
    granted = ntsec_granted(token, sd, &widened);
    if (needed & ~granted)
        return 0;
    return desired & MAXIMUM_ALLOWED ? (granted & ~ACCESS_SYSTEM_SECURITY) | needed : needed;
}
