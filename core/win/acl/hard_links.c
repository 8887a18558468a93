#include "win/acl/acl.h"

typedef struct link_name {
    struct link_name *next;
    uint64_t digest;
} link_name;

typedef struct linked_file {
    struct linked_file *next;
    uint64_t id;
    const scope *anchors;
    link_name *names;
} linked_file;

static linked_file **bucket(linked_file **buckets, size_t size, uint64_t id)
{
    return &buckets[cordon_hash(0, &id, sizeof(id)) % size];
}

static bool grow(link_census *census)
{
    size_t size = census->size * 4 + 1021;
    linked_file **buckets = cordon_alloc(&census->memory, size * sizeof(linked_file *));

    for (size_t i = 0; buckets && i < census->size; i++) {
        for (linked_file *file = census->buckets[i], *next; file; file = next) {
            next = file->next;
            file->next = *bucket(buckets, size, file->id);
            *bucket(buckets, size, file->id) = file;
        }
    }
    if (buckets)
        *census = (link_census){census->memory, buckets, size, census->count};
    return buckets != NULL;
}

static linked_file *find(link_census *census, uint64_t id, const scope *anchors)
{
    if (census->count >= census->size && !grow(census))
        return NULL;

    linked_file **head = bucket(census->buckets, census->size, id), *file = *head;
    while (file && file->id != id)
        file = file->next;
    if (!file && (file = cordon_alloc(&census->memory, sizeof(*file))) != NULL) {
        *file = (linked_file){*head, id, anchors, NULL};
        *head = file;
        census->count++;
    }
    return file;
}

bool cordon_count_link(link_census *census, const object_facts *file, const walk_step *name)
{
    /* ReFS has files whose ID does not fit in 64 bits. */
    linked_file *known = file->id == UINT64_MAX ? NULL : find(census, file->id, name->anchors);
    /* A folder that moves during the walk can show the same name twice. */
    uint64_t digest =
        cordon_hash(name->parent_id, name->name.text, name->name.length * sizeof(wchar_t));
    uint32_t seen = 1;

    if (!known || known->anchors != name->anchors)
        return false;
    for (const link_name *other = known->names; other; other = other->next, seen++) {
        if (other->digest == digest)
            return false;
    }

    link_name *added = cordon_alloc(&census->memory, sizeof(*added));
    if (!added)
        return false;
    *added = (link_name){known->names, digest};
    known->names = added;
    return seen == file->link_count;
}
