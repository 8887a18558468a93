/* Taking Cordon's marks out of a descriptor, and putting them in. */
#include "win/acl/acl.h"

/* Entries that look like anyone's, so each comes with a note. Their numbers are on users' disks. */
typedef enum addition {
    /*
     * A write-restricted token is not asked twice about FILE_DELETE_CHILD, so the user's own right
     * would let one root's command delete in another. On a file it would break full-access opens.
     */
    NO_DELETE_CHILD,
    NULL_STAND_IN, /* a null DACL has no place for marks */
    HEIRS,         /* else new files would inherit the marks and nothing more */
    LENT_OWNERSHIP,
    ADMIN_STAND_IN, /* commands give up the group through which an administrator writes there */
    ADDITION_COUNT
} addition;

static const struct {
    BYTE type, flags;
    DWORD mask;
    bool for_everyone;
} additions[ADDITION_COUNT] = {
    [NO_DELETE_CHILD] = {ACCESS_DENIED_ACE_TYPE, CONTAINER_INHERIT_ACE, FILE_DELETE_CHILD, true},
    [NULL_STAND_IN] = {ACCESS_ALLOWED_ACE_TYPE, 0, FILE_ALL_ACCESS, true},
    [HEIRS] = {ACCESS_ALLOWED_ACE_TYPE, INHERITABLE | INHERIT_ONLY_ACE, FILE_ALL_ACCESS, false},
    [LENT_OWNERSHIP] = {ACCESS_ALLOWED_ACE_TYPE, 0, WRITE_OWNER, false},
    [ADMIN_STAND_IN] = {ACCESS_ALLOWED_ACE_TYPE, 0, GRANTED_RIGHTS, false},
};

static const sid *addition_sid(addition which)
{
    return additions[which].for_everyone ? &cordon_everyone : cordon_user();
}

/* The flags that differ from one object to the next. */
static BYTE varying_flags(addition which)
{
    return INHERITED_ACE | (which == ADMIN_STAND_IN ? INHERITABLE | INHERIT_ONLY_ACE : 0);
}

static addition addition_like(const ACE_HEADER *entry)
{
    addition which = 0;

    while (which < ADDITION_COUNT &&
           (entry->AceType != additions[which].type || ace_mask(entry) != additions[which].mask ||
            (entry->AceFlags & ~varying_flags(which)) != additions[which].flags ||
            !cordon_same_sid(ace_sid(entry), addition_sid(which))))
        which++;
    return which;
}

typedef struct builder {
    descriptor *made;
    bool fits;
} builder;

static builder start(descriptor *made, const descriptor *like)
{
    made->control = like->control;
    made->label = like->label;
    made->dacl = &made->buffer.acl;
    cordon_acl_start(&made->buffer.acl, like->dacl ? like->dacl->AclRevision : ACL_REVISION);
    return (builder){made, true};
}

static void put_copy(builder *out, const ACE_HEADER *entry)
{
    out->fits &= cordon_acl_copy(&out->made->buffer.acl, sizeof(acl_buffer), entry);
}

static void put(builder *out, BYTE type, BYTE flags, DWORD mask, const sid *trustee)
{
    out->fits &=
        cordon_acl_add(&out->made->buffer.acl, sizeof(acl_buffer), type, flags, mask, trustee);
}

/* Anchors and notes are denials to a SID that no token holds, so they change no access. */
static void put_mark(builder *out, mark meaning, BYTE flags)
{
    sid trustee = cordon_mark_sid(meaning);

    if (meaning.kind == MARK_GRANT)
        put(out, ACCESS_ALLOWED_ACE_TYPE, flags, GRANTED_RIGHTS, &trustee);
    else
        put(out, ACCESS_DENIED_ACE_TYPE, flags,
            meaning.kind >= ANCHOR_ROOT ? FILE_WRITE_EA : DENIED_RIGHTS, &trustee);
}

static void put_note(builder *out, addition which, BYTE flags)
{
    put_mark(out, (mark){NOTE_ADDED, which, 0}, flags);
}

static void put_addition(builder *out, addition which, BYTE more_flags)
{
    put(out, additions[which].type, additions[which].flags | more_flags, additions[which].mask,
        addition_sid(which));
}

static label own_label(const descriptor *found)
{
    const label *now = &found->label;

    FOR_EACH_ACE (entry, found->dacl) {
        mark note = ace_mark(entry);

        if (note.kind == NOTE_LABEL)
            return (label){true, (BYTE)(note.owner >> 32), (DWORD)note.owner, (DWORD)note.key};
    }
    if (now->level == SANDBOX_LEVEL ||
        (now->level == MEDIUM_LEVEL &&
         (cordon_has_kind(found, MARK_DENY_ALL) || (now->policy == MADE_BY_CORDON && !now->flags))))
        return no_label();
    return *now;
}

void cordon_strip_marks(const descriptor *found, descriptor *own)
{
    unsigned noted[ADDITION_COUNT + 1] = {0}, others = 0;
    builder out = start(own, found);

    FOR_EACH_ACE (entry, found->dacl) {
        mark note = ace_mark(entry);

        if (note.kind == NOTE_ADDED && note.key < ADDITION_COUNT)
            noted[note.key]++;
        others += note.kind == MARK_NONE && addition_like(entry) == ADDITION_COUNT;
    }
    /* Once someone has added an entry, the DACL cannot go back to null: its stand-in stays. */
    bool was_null = noted[NULL_STAND_IN] && !others;
    if (!was_null)
        noted[NULL_STAND_IN] = 0;
    FOR_EACH_ACE (entry, found->dacl) {
        addition which = addition_like(entry);

        if (noted[which])
            noted[which]--;
        else if (ace_mark(entry).kind == MARK_NONE)
            put_copy(&out, entry);
    }
    if (!found->dacl || (was_null && !own->dacl->AceCount))
        own->dacl = NULL;
    own->label = own_label(found);
}

/* What the user's own entries mean for ours. */
typedef struct survey {
    bool has_explicit, has_heirs;
    bool is_open; /* to a restricting SID that every run carries: Everyone, or a logon session */
} survey;

static survey survey_of(const descriptor *own)
{
    survey found = {!own->dacl, false, !own->dacl};

    FOR_EACH_ACE (entry, own->dacl) {
        found.has_explicit |= !(entry->AceFlags & INHERITED_ACE);
        if (entry->AceType != ACCESS_ALLOWED_ACE_TYPE &&
            entry->AceType != ACCESS_ALLOWED_CALLBACK_ACE_TYPE)
            continue;

        const sid *trustee = ace_sid(entry);
        found.has_heirs |= (entry->AceFlags & OBJECT_INHERIT_ACE) != 0;
        found.is_open |= (ace_mask(entry) & (DENIED_RIGHTS | GENERIC_WRITE | GENERIC_ALL)) &&
                         (cordon_same_sid(trustee, &cordon_everyone) ||
                          (trustee->count == SECURITY_LOGON_IDS_RID_COUNT &&
                           trustee->parts[0] == SECURITY_LOGON_IDS_RID));
    }
    return found;
}

/* Whether administrators may change it, and the user as nobody else. */
static bool is_for_administrators(const descriptor *own)
{
    static const sid signed_in = {
        SID_REVISION, 1, {SECURITY_NT_AUTHORITY}, {SECURITY_AUTHENTICATED_USER_RID}};
    static const sid users = {SID_REVISION,
                              2,
                              {SECURITY_NT_AUTHORITY},
                              {SECURITY_BUILTIN_DOMAIN_RID, DOMAIN_ALIAS_RID_USERS}};
    bool found = false;

    FOR_EACH_ACE (entry, own->dacl) {
        if (entry->AceType != ACCESS_ALLOWED_ACE_TYPE)
            return false;
        if ((entry->AceFlags & INHERIT_ONLY_ACE) ||
            (ace_mask(entry) & GRANTED_RIGHTS) != GRANTED_RIGHTS)
            continue;

        const sid *trustee = ace_sid(entry);
        if (cordon_same_sid(trustee, cordon_user()) || cordon_same_sid(trustee, &cordon_everyone) ||
            cordon_same_sid(trustee, &signed_in) || cordon_same_sid(trustee, &users))
            return false;
        found |= cordon_same_sid(trustee, &cordon_administrators);
    }
    return found;
}

label cordon_granted_label(const descriptor *own, bool lowered)
{
    /* A label that is already low enough, or that the user set to keep things out, stays. */
    if (!lowered || own->label.level != MEDIUM_LEVEL || own->label.policy != NO_WRITING)
        return own->label;
    return (label){true, INHERITED_ACE, NO_WRITING, SANDBOX_LEVEL};
}

typedef struct layout {
    const marking *how;
    survey own;
    bool sealed;
    BYTE spread;    /* the inheritance flags */
    BYTE inherited; /* INHERITED_ACE, unless that would put our denials after an allowance */
    bool protected_dacl, needs_user;
} layout;

static void put_grants(builder *out, const layout *plan, bool explicit_ones, bool inherited_ones)
{
    bool own = true;

    for (const scope *at = plan->how->anchors; at && !plan->sealed; at = at->outer) {
        own &= at != plan->how->above;

        bool is_explicit = own || plan->protected_dacl || (plan->own.is_open && !plan->inherited);
        if (at->anchor.kind == ANCHOR_ROOT && (is_explicit ? explicit_ones : inherited_ones))
            put_mark(out, (mark){MARK_GRANT, at->anchor.key, 0},
                     plan->spread | (is_explicit ? 0 : INHERITED_ACE));
    }
}

static void put_denials(builder *out, const layout *plan)
{
    BYTE flags = plan->spread | plan->inherited;

    if (plan->sealed) {
        put_mark(out, (mark){MARK_DENY_ALL, 0, 0}, flags);
        return;
    }
    for (const scope *at = plan->how->anchors; at; at = at->outer) {
        if (at->anchor.kind == ANCHOR_PROTECT)
            put_mark(out, (mark){MARK_PROTECT, at->anchor.key, 0}, flags);
    }
    if (plan->how->is_folder) {
        put_note(out, NO_DELETE_CHILD, CONTAINER_INHERIT_ACE | plan->inherited);
        put_addition(out, NO_DELETE_CHILD, plan->inherited);
    }
    /* Order decides here: this root's runs are allowed before all others are denied. */
    if (plan->own.is_open) {
        put_grants(out, plan, true, true);
        put_mark(out, (mark){MARK_DENY_OTHERS, 0, 0}, flags);
    }
}

static void put_entries(builder *out, const layout *plan, const descriptor *own)
{
    bool needs_heirs = plan->how->is_folder && !plan->own.has_heirs;
    const ACE_HEADER *entry = first_ace(own->dacl), *end = end_of_aces(own->dacl);

    for (const scope *at = plan->how->anchors; at != plan->how->above; at = at->outer) {
        if (!cordon_is_listed(&plan->how->unfinished, at->anchor))
            put_mark(out, at->anchor, 0);
    }
    if (own->label.present)
        put_mark(out,
                 (mark){NOTE_LABEL, own->label.level,
                        (uint64_t)own->label.flags << 32 | own->label.policy},
                 0);
    if (!own->dacl)
        put_note(out, NULL_STAND_IN, 0);
    if (needs_heirs)
        put_note(out, HEIRS, 0);
    if (plan->needs_user)
        put_note(out, ADMIN_STAND_IN, plan->spread);
    if (!plan->inherited)
        put_denials(out, plan);

    for (; entry != end && !(entry->AceFlags & INHERITED_ACE); entry = ace_after(entry))
        put_copy(out, entry);
    if (!own->dacl)
        put_addition(out, NULL_STAND_IN, 0);
    if (needs_heirs)
        put_addition(out, HEIRS, 0);
    if (plan->needs_user)
        put_addition(out, ADMIN_STAND_IN, plan->spread);
    put_grants(out, plan, !plan->own.is_open, false);

    if (plan->inherited)
        put_denials(out, plan);
    for (; entry != end; entry = ace_after(entry))
        put_copy(out, entry);
    put_grants(out, plan, false, !plan->own.is_open);
}

static label wanted_label(const descriptor *found, const descriptor *own, const layout *plan,
                          bool hidden)
{
    const marking *how = plan->how;
    BYTE flags = plan->spread | (how->anchors == how->above ? INHERITED_ACE : 0);
    DWORD level = own->label.level > MEDIUM_LEVEL ? own->label.level : MEDIUM_LEVEL;

    if (hidden)
        return (label){true, flags, NO_ACCESS, level};
    /* Even a Medium label lowers a program, when an administrator starts it. */
    if (plan->sealed && how->is_program && own->label.level >= MEDIUM_LEVEL)
        return own->label;
    if (plan->sealed)
        return (label){true, flags, NO_WRITING, level};
    if (found->label.level == SANDBOX_LEVEL &&
        (how->is_program || found->label.policy == MADE_BY_CORDON))
        return found->label; /* programs.c and placeholder.c look after these */

    label granted = cordon_granted_label(own, !how->is_program);
    granted.flags = granted.level == SANDBOX_LEVEL ? flags : granted.flags;
    return granted;
}

bool cordon_add_marks(const descriptor *found, const descriptor *own, const marking *how,
                      descriptor *marked)
{
    bool hidden = how->stays_hidden || cordon_scope_has(how->anchors, ANCHOR_HIDE);
    bool anchored = how->anchors != how->above;
    bool rooted = cordon_scope_has(how->anchors, ANCHOR_ROOT);
    layout plan = {.how = how,
                   .own = survey_of(own),
                   .sealed = hidden || how->is_shared || cordon_is_sealed(how->anchors),
                   .spread = how->is_folder ? INHERITABLE : 0,
                   .protected_dacl = own->control & SE_DACL_PROTECTED,
                   .needs_user = how->by_administrator && rooted && !hidden && !how->is_shared &&
                                 is_for_administrators(own)};
    builder out = start(marked, own);

    /* With no grant and no low label, an object is out of reach as it is. */
    if (!hidden && !anchored && !plan.needs_user &&
        (!rooted ||
         (plan.sealed && (own->label.level > SANDBOX_LEVEL || !cordon_is_sealed(how->anchors))))) {
        marked->dacl = own->dacl;
        return true;
    }
    if (!anchored && !plan.protected_dacl && !plan.own.has_explicit)
        plan.inherited = INHERITED_ACE;
    put_entries(&out, &plan, own);
    marked->label = wanted_label(found, own, &plan, hidden);
    return out.fits;
}

bool cordon_lend_ownership(const descriptor *found, descriptor *lent)
{
    builder out = start(lent, found);

    put_note(&out, LENT_OWNERSHIP, 0);
    put_addition(&out, LENT_OWNERSHIP, 0);
    FOR_EACH_ACE (entry, found->dacl)
        put_copy(&out, entry);
    return out.fits;
}
