/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The security of events, mutexes, sections and other objects named under BaseNamedObjects. */
#include "config.h"

#include "ntsec_acl.h"
#include "ddk/wdm.h"

#define LOOKS (DIRECTORY_QUERY | DIRECTORY_TRAVERSE)
#define CREATES (LOOKS | DIRECTORY_CREATE_OBJECT | DIRECTORY_CREATE_SUBDIRECTORY | READ_CONTROL)

static void start_directory_dacl(struct ntsec_acl *dacl)
{
    static const struct sid restricted = {
        SID_REVISION, 1, SECURITY_NT_AUTHORITY, {SECURITY_RESTRICTED_CODE_RID}};

    ntsec_acl_start(dacl, &builtin_admins_sid, &local_system_sid);
    ntsec_acl_allow(dacl, &local_system_sid, 0, DIRECTORY_ALL_ACCESS);
    ntsec_acl_allow(dacl, &restricted, 0, DIRECTORY_TRAVERSE);
}

static struct security_descriptor *low_directory_sd(const struct ntsec_acl *dacl)
{
    struct ntsec_acl sacl;

    ntsec_acl_start(&sacl, dacl->owner, dacl->group);
    ntsec_acl_label(&sacl, SECURITY_MANDATORY_LOW_RID, SYSTEM_MANDATORY_LABEL_NO_WRITE_UP);
    return ntsec_make_sd(0, &sacl, dacl);
}

/* As read on Windows 11. Everyone may create in the global directory, and only the logged-on user
 * in the session's, whose objects inherit full access for their creator and the logon SID. */
void ntsec_secure_directories(struct object *global, struct object *session)
{
    static const struct sid creator = {
        SID_REVISION, 1, SECURITY_CREATOR_SID_AUTHORITY, {SECURITY_CREATOR_OWNER_RID}};
    static const struct sid logon = {
        SID_REVISION, 3, SECURITY_NT_AUTHORITY, {SECURITY_LOGON_IDS_RID, 0, 0}}; /* Wine's only */
    const int to_children = NTSEC_INHERITABLE | INHERIT_ONLY_ACE;
    struct ntsec_acl dacl;

    start_directory_dacl(&dacl);
    ntsec_acl_allow(&dacl, &world_sid, 0, CREATES);
    global->sd = low_directory_sd(&dacl);

    start_directory_dacl(&dacl);
    ntsec_acl_allow(&dacl, &local_user_sid, 0, CREATES);
    ntsec_acl_allow(&dacl, &logon, 0, CREATES);
    ntsec_acl_allow(&dacl, &world_sid, CONTAINER_INHERIT_ACE, LOOKS);
    ntsec_acl_allow(&dacl, &local_system_sid, to_children, GENERIC_ALL);
    ntsec_acl_allow(&dacl, &creator, to_children, GENERIC_ALL);
    ntsec_acl_allow(&dacl, &logon, to_children, GENERIC_ALL);
    session->sd = low_directory_sd(&dacl);
}

/* Wine's libraries share these between all processes, for work that Windows does elsewhere. */
static int belongs_to_wine(const struct unicode_str *name)
{
    static const char *const prefixes[] = {"__wine", "__WINE", "display_device_init",
                                           "crypt32_root_semaphore",
                                           "PowerProfileRegistrySemaphore"};

    for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
        if (ntsec_starts_with(name, prefixes[i]))
            return 1;
    }
    return 0;
}

/* With no DACL given, an object inherits from its directory, or else takes the default DACL. */
static int assign_dacl(struct object *object, const struct object *parent, int is_directory)
{
    struct token *token = ntsec_caller();
    const struct acl *by_default = token_get_default_dacl(token);
    struct security_descriptor *sd;
    struct ntsec_acl sacl;
    struct ntsec_acl dacl;
    int assigned;

    ntsec_acl_start(&sacl, token_get_owner(token), token_get_primary_group(token));
    ntsec_acl_start(&dacl, sacl.owner, sacl.group);
    dacl.mapping = &object->ops->type->mapping;
    ntsec_acl_inherit(&dacl, ntsec_dacl(parent->sd), is_directory);
    if (!dacl.acl.count)
        ntsec_acl_copy(&dacl, by_default, 0);
    sd = ntsec_make_sd(0, &sacl, dacl.acl.count || by_default ? &dacl : NULL);
    assigned = sd && set_sd_defaults_from_token(object, sd, DACL_SECURITY_INFORMATION, token);
    free(sd);
    return assigned;
}

/* Checks that the caller may add `object` to `parent`, and completes its descriptor. */
int ntsec_secure_named_object(struct object *object, struct object *parent,
                              const struct unicode_str *name,
                              const struct security_descriptor *given)
{
    int is_directory = object->ops->type == &directory_type;
    unsigned int needed = is_directory ? DIRECTORY_CREATE_SUBDIRECTORY : DIRECTORY_CREATE_OBJECT;

    if (current && parent->ops->type == &directory_type && parent->sd && !belongs_to_wine(name)) {
        if (!check_object_access(NULL, parent, &needed))
            return 0;
        if (!(given && (given->control & SE_DACL_PRESENT)) &&
            !assign_dacl(object, parent, is_directory))
            return 0;
    }
    ntsec_label_new_object(object);
    return 1;
}

/* The creator gets all that it asks for, whatever descriptor it gave. */
obj_handle_t ntsec_alloc_created_handle(void *object, unsigned int access, unsigned int attributes)
{
    if (get_error() == STATUS_OBJECT_NAME_EXISTS)
        return alloc_handle(current->process, object, access, attributes);
    return alloc_handle_no_access_check(current->process, object, access, attributes);
}
