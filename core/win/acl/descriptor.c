/* Reading, questioning and writing one object's descriptor. */
#include <string.h>

#include "win/acl/acl.h"

static label first_label(const ACL *sacl)
{
    FOR_EACH_ACE (entry, sacl) {
        if (entry->AceType == SYSTEM_MANDATORY_LABEL_ACE_TYPE && ace_sid(entry)->count)
            return (label){true, entry->AceFlags, ace_mask(entry), ace_sid(entry)->parts[0]};
    }
    return no_label();
}

bool cordon_read_descriptor(HANDLE object, descriptor *found)
{
    const SECURITY_DESCRIPTOR_RELATIVE *head = (const void *)&found->buffer;
    const BYTE *bytes = (const BYTE *)head;
    DWORD size;

    if (!GetKernelObjectSecurity(object, DACL_SECURITY_INFORMATION | LABEL_SECURITY_INFORMATION,
                                 &found->buffer, sizeof(found->buffer), &size))
        return false;
    found->control = head->Control;
    found->dacl =
        (head->Control & SE_DACL_PRESENT) && head->Dacl ? (const ACL *)(bytes + head->Dacl) : NULL;
    found->label = first_label(
        (head->Control & SE_SACL_PRESENT) && head->Sacl ? (const ACL *)(bytes + head->Sacl) : NULL);
    return true;
}

/* An ACL may have slack after its entries. */
static size_t used_size(const ACL *acl)
{
    size_t size = 0;

    FOR_EACH_ACE (entry, acl)
        size += entry->AceSize;
    return size;
}

static bool same_entries(const ACL *left, const ACL *right)
{
    if (!left || !right)
        return left == right;
    return used_size(left) == used_size(right) && memcmp(left + 1, right + 1, used_size(left)) == 0;
}

DWORD cordon_descriptor_changes(const descriptor *from, const descriptor *to)
{
    bool same_label =
        from->label.present == to->label.present && from->label.flags == to->label.flags &&
        from->label.policy == to->label.policy && from->label.level == to->label.level;

    return (same_entries(from->dacl, to->dacl) ? 0 : DACL_SECURITY_INFORMATION) |
           (same_label ? 0 : LABEL_SECURITY_INFORMATION);
}

void *cordon_native_descriptor(const descriptor *wanted, sd_builder *made)
{
    SECURITY_DESCRIPTOR_CONTROL control =
        wanted->control &
        (SE_DACL_PROTECTED | SE_DACL_AUTO_INHERITED | SE_SACL_PROTECTED | SE_SACL_AUTO_INHERITED);

    /* Windows clears an auto-inherited flag unless its request flag comes with it. */
    control |= (control & SE_DACL_AUTO_INHERITED ? SE_DACL_AUTO_INHERIT_REQ : 0) |
               (control & SE_SACL_AUTO_INHERITED ? SE_SACL_AUTO_INHERIT_REQ : 0);
    cordon_sd_empty(made, wanted->label.flags);
    cordon_sd_label(made, wanted->label.level, wanted->label.policy);
    if (!wanted->label.present)
        cordon_acl_start(&made->label.acl, ACL_REVISION);
    made->descriptor.Control |= control | SE_DACL_PRESENT;
    made->descriptor.Dacl = (ACL *)wanted->dacl;
    return &made->descriptor;
}

/* Unlike SetSecurityInfo, this touches one object and stores the entries just as they are given. */
bool cordon_write_descriptor(HANDLE object, const descriptor *wanted, DWORD parts)
{
    sd_builder made;

    return SetKernelObjectSecurity(object, parts, cordon_native_descriptor(wanted, &made));
}

static bool same_mark(mark left, mark right)
{
    return left.kind == right.kind && left.key == right.key && left.owner == right.owner;
}

bool cordon_has_mark(const descriptor *found, mark wanted)
{
    FOR_EACH_ACE (entry, found->dacl) {
        if (same_mark(ace_mark(entry), wanted))
            return true;
    }
    return false;
}

bool cordon_has_kind(const descriptor *found, mark_kind kind)
{
    FOR_EACH_ACE (entry, found->dacl) {
        if (ace_mark(entry).kind == kind)
            return true;
    }
    return false;
}

bool cordon_is_listed(const mark_list *marks, mark wanted)
{
    for (size_t i = 0; i < marks->count; i++) {
        if (same_mark(marks->items[i], wanted))
            return true;
    }
    return false;
}

bool cordon_is_marked_for(const descriptor *found, mark anchor)
{
    const label *now = &found->label;
    bool above_floor = now->level > SANDBOX_LEVEL && (now->policy & NO_WRITING);

    switch (anchor.kind) {
    case ANCHOR_ROOT:
        return now->level <= SANDBOX_LEVEL &&
               cordon_has_mark(found, (mark){MARK_GRANT, anchor.key, 0});
    case ANCHOR_PROTECT:
        return cordon_has_mark(found, (mark){MARK_PROTECT, anchor.key, 0}) ||
               (above_floor && !cordon_has_kind(found, MARK_GRANT));
    case ANCHOR_HIDE:
        return above_floor && now->policy == NO_ACCESS && !(now->flags & INHERIT_ONLY_ACE);
    default:
        return above_floor;
    }
}

bool cordon_scope_has(const scope *anchors, mark_kind kind)
{
    while (anchors && anchors->anchor.kind != kind)
        anchors = anchors->outer;
    return anchors != NULL;
}

bool cordon_is_sealed(const scope *anchors)
{
    return cordon_scope_has(anchors, ANCHOR_PROTECT_ALWAYS) ||
           cordon_scope_has(anchors, ANCHOR_HIDE);
}
