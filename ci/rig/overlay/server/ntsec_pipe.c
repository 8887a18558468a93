/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The security of pipes, which Wine stores and never checks. */
#include "config.h"

#include "ntsec_acl.h"

static int name_starts_with(struct object *pipe, const char *prefix)
{
    struct unicode_str name = {0};

    name.str = get_object_name(pipe, &name.len);
    return ntsec_starts_with(&name, prefix);
}

/* Wine uses pipes where Windows has other channels, or services that set their own descriptors. */
static int belongs_to_wine(struct object *pipe)
{
    static const char *const prefixes[] = {"svcctl", "epmapper", "lrpc\\", "net\\NtControlPipe",
                                           "wine_"};

    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
        if (name_starts_with(pipe, prefixes[i]))
            return 1;
    }
    return 0;
}

/* Only an anonymous pipe, which Wine names Win32.Pipes.*, takes the token's default DACL. */
void ntsec_secure_pipe(struct object *pipe, const struct security_descriptor *given)
{
    static const struct sid anonymous = {
        SID_REVISION, 1, SECURITY_NT_AUTHORITY, {SECURITY_ANONYMOUS_LOGON_RID}};
    struct token *token = ntsec_caller();
    struct ntsec_acl sacl;
    struct ntsec_acl dacl;

    if (belongs_to_wine(pipe))
        return;
    if (!given) {
        ntsec_acl_start(&sacl, token_get_owner(token), token_get_primary_group(token));
        ntsec_acl_start(&dacl, sacl.owner, sacl.group);
        if (name_starts_with(pipe, "Win32.Pipes.")) {
            ntsec_acl_copy(&dacl, token_get_default_dacl(token), 0);
        } else {
            ntsec_acl_allow(&dacl, &local_system_sid, 0, FILE_ALL_ACCESS);
            ntsec_acl_allow(&dacl, &builtin_admins_sid, 0, FILE_ALL_ACCESS);
            ntsec_acl_allow(&dacl, sacl.owner, 0, FILE_ALL_ACCESS);
            ntsec_acl_allow(&dacl, &world_sid, 0, FILE_GENERIC_READ);
            ntsec_acl_allow(&dacl, &anonymous, 0, FILE_GENERIC_READ);
        }
        pipe->sd = ntsec_make_sd(0, &sacl, &dacl);
    }
    ntsec_label_new_object(pipe);
}

int ntsec_check_pipe(struct object *pipe, unsigned int access)
{
    const generic_map_t *map = &file_type.mapping;
    unsigned int missing;

    if (!pipe->sd || belongs_to_wine(pipe))
        return 1;
    missing = map_access(access, map) & map->all & ~ntsec_granted(ntsec_caller(), pipe->sd, map);
    return !missing || ntsec_deny("a pipe", missing);
}
