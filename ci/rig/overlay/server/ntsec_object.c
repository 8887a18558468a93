/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* The security of processes, threads, tokens and keys, and who checks which kind of object. */
#include "config.h"

#include "ntsec_acl.h"

int ntsec_deny(const char *what, unsigned int missing)
{
    if (getenv("WINE_NTSEC_LOG"))
        fprintf(stderr, "ntsec: process %04x is denied %08x on %s\n", current->process->id, missing,
                what);
    set_error(missing & ACCESS_SYSTEM_SECURITY ? STATUS_PRIVILEGE_NOT_HELD : STATUS_ACCESS_DENIED);
    return 0;
}

/* Gives the start of the object's full name, with each character cut to its low byte. */
void ntsec_object_name(struct object *object, char name[NTSEC_NAME_SIZE])
{
    data_size_t size = 0;
    WCHAR *wide = object ? object->ops->get_full_name(object, &size) : NULL;
    size_t length = wide ? min(size / sizeof(WCHAR), NTSEC_NAME_SIZE - 1) : 0;

    for (size_t i = 0; i < length; i++)
        name[i] = (char)wide[i];
    name[length] = 0;
    free(wide);
}

int ntsec_deny_object(struct object *object, unsigned int missing)
{
    char name[NTSEC_NAME_SIZE];

    ntsec_object_name(object, name);
    return ntsec_deny(*name ? name : "an object with no name", missing);
}

static int grant(const char *what, unsigned int granted, unsigned int *access)
{
    unsigned int missing = *access & ~MAXIMUM_ALLOWED & ~granted;

    if (missing || !granted)
        return ntsec_deny(what, missing);
    if (*access & MAXIMUM_ALLOWED)
        *access = granted;
    return 1;
}

static int check_open_file(struct token *token, struct object *file, unsigned int *access)
{
    unsigned int error = get_error();
    struct fd *fd = file->ops->get_fd(file);
    int verdict = NTSEC_NOT_OURS;

    set_error(error);
    if (!fd)
        return verdict;
    if (ntsec_fd_name(fd))
        verdict = ntsec_check_file(token, ntsec_fd_name(fd), 0, access);
    release_object(fd);
    return verdict;
}

/* Every Wine program keeps these up to date: shell32 gives no known folder unless it can note the
 * answer, and win32u, whose work Windows does in the kernel, tries for ever to list the screens. */
static int is_wines_own_key(struct object *key)
{
    static const char *const parts[] = {"\\Explorer\\Shell Folders",
                                        "\\CurrentControlSet\\Enum",
                                        "\\CurrentControlSet\\Hardware Profiles",
                                        "\\Control\\Class",
                                        "\\Control\\DeviceClasses",
                                        "\\Control\\Video",
                                        "\\Machine\\Hardware"};
    char name[NTSEC_NAME_SIZE];

    ntsec_object_name(key, name);
    for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
        if (strcasestr(name, parts[i]))
            return 1;
    }
    return 0;
}

/* Wine keeps no descriptors on keys, so each is taken to be like one under HKEY_CURRENT_USER.
 * Its own libraries ask for all rights in order to read; that gets the rights that are allowed. */
static int check_key(struct token *token, struct object *key, unsigned int *access)
{
    const unsigned int all = KEY_ALL_ACCESS & ~SYNCHRONIZE;
    struct security_descriptor *sd = ntsec_profile_sd(0, KEY_ALL_ACCESS, KEY_READ);
    unsigned int granted = sd ? ntsec_granted(token, sd, &key_type.mapping) | SYNCHRONIZE : 0;
    int for_wine = !(*access & NTSEC_KEY_FOR_PROGRAM);

    free(sd);
    *access &= ~NTSEC_KEY_FOR_PROGRAM;
    if (for_wine && is_wines_own_key(key))
        granted |= KEY_ALL_ACCESS;
    if (for_wine && (*access & all) == all)
        *access = MAXIMUM_ALLOWED;
    return grant("a registry key", granted, access);
}

/* A task is a process or a thread. Its map_access adds the rights that others imply. */
static int check_task(struct token *token, struct object *task, unsigned int *access)
{
    const struct luid_attr debug = {SeDebugPrivilege, 0};
    const generic_map_t *map = &task->ops->type->mapping;
    unsigned int granted = ntsec_granted(token, task->sd, map);

    if (token_check_privileges(token, TRUE, &debug, 1, NULL))
        granted |= map->all;
    return grant("a process or thread", task->ops->map_access(task, granted), access);
}

/* Gives NTSEC_NOT_OURS where Wine's own check applies. */
int ntsec_check_object(struct token *token, struct object *object, unsigned int *access)
{
    const struct type_descr *type = object->ops->type;

    if (type == &file_type)
        return check_open_file(token, object, access);
    if ((type == &process_type || type == &thread_type) && object->sd)
        return check_task(token, object, access);
    if (type == &key_type && !object->sd && ntsec_is_confined(token))
        return check_key(token, object, access);
    if (type == &key_type)
        *access &= ~NTSEC_KEY_FOR_PROGRAM;
    return NTSEC_NOT_OURS;
}

int ntsec_check_new_key(struct object *parent, const struct unicode_str *name, unsigned int desired,
                        unsigned int attributes)
{
    unsigned int access = KEY_CREATE_SUB_KEY | (desired & NTSEC_KEY_FOR_PROGRAM);
    struct object *existing;
    int is_new;

    if (!ntsec_is_confined(ntsec_caller()))
        return 1;
    existing = open_named_object(parent, NULL, name, attributes);
    is_new = !existing && get_error() == STATUS_OBJECT_NAME_NOT_FOUND;
    if (existing)
        release_object(existing);
    clear_error();
    if (!is_new)
        return 1;
    return parent ? check_object_access(NULL, parent, &access)
                  : check_key(ntsec_caller(), NULL, &access);
}

/* Sets the label, and takes from `token` whichever other parts the object still lacks. */
static void set_label(struct object *object, struct token *token, unsigned int policy)
{
    struct security_descriptor *sd;
    struct ntsec_acl sacl;

    ntsec_acl_start(&sacl, token_get_owner(token), token_get_primary_group(token));
    ntsec_acl_label(&sacl, ntsec_integrity(token), policy);
    sd = ntsec_make_sd(0, &sacl, NULL);
    if (sd) {
        sd->control = (object->sd ? object->sd->control : 0) | SE_SACL_PRESENT;
        set_sd_defaults_from_token(object, sd, LABEL_SECURITY_INFORMATION, token);
    }
    free(sd);
}

/* What a caller below Medium creates gets its level, or it could not open it again. */
void ntsec_label_new_object(struct object *object)
{
    if (object->sd && !ntsec_label(object->sd) &&
        ntsec_integrity(ntsec_caller()) < SECURITY_MANDATORY_MEDIUM_RID)
        set_label(object, ntsec_caller(), SYSTEM_MANDATORY_LABEL_NO_WRITE_UP);
}

static void map_generic_rights(struct object *object)
{
    const struct acl *dacl = ntsec_dacl(object->sd);
    const struct ace *ace = NULL;
    unsigned int seen = 0;

    while ((ace = ntsec_next_ace(dacl, ace, &seen))) {
        if (!(ace->flags & INHERIT_ONLY_ACE))
            ((struct ace *)ace)->mask = map_access(ace->mask, &object->ops->type->mapping);
    }
}

/* Unless its creator says otherwise, a task has its token's default DACL and level. */
void ntsec_secure_task(struct object *task, struct token *token)
{
    const struct ace *label = ntsec_label(task->sd);

    if (!label || ntsec_label_level(label) > ntsec_integrity(token))
        set_label(task, token,
                  SYSTEM_MANDATORY_LABEL_NO_WRITE_UP | SYSTEM_MANDATORY_LABEL_NO_READ_UP);
    map_generic_rights(task);
}

/* A process's token is guarded by its own default DACL and level. */
void ntsec_secure_token(struct token *token)
{
    set_label((struct object *)token, token, SYSTEM_MANDATORY_LABEL_NO_WRITE_UP);
}

/* A process runs no higher than the label on its program. No label means no limit. */
void ntsec_apply_image_label(struct process *process, struct fd *image)
{
    struct security_descriptor *sd = image ? ntsec_load_fd(get_unix_fd(image)) : NULL;
    const struct ace *label = ntsec_label(sd);
    struct thread *thread = get_process_first_thread(process);

    /* A label with no policy stands for a volume that keeps none. */
    if (label && label->mask && ntsec_label_level(label) < ntsec_integrity(process->token)) {
        ntsec_lower_integrity(process->token, ntsec_label_level(label));
        ntsec_secure_token(process->token);
        ntsec_secure_task(&process->obj, process->token);
        ntsec_secure_task(&thread->obj, process->token);
    }
    free(sd);
}
