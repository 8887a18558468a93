/* A record is text: its format, a line of numbers, the tree's path, its programs, and "end". */
#include "win/state/state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/base.h"

enum { FORMAT = 1, NUMBER_COUNT = 7, DIGITS = 16, SIZE_LIMIT = 256 << 20 };
static const char title[] = "cordon-journal ";

cordon_fact_state cordon_record_state(mark anchor)
{
    return anchor.kind == ANCHOR_ROOT ? CORDON_IS_ROOT : CORDON_IS_HIDDEN;
}

static const char *record_name(state_folder *book, mark anchor)
{
    return cordon_format(book->memory, "%s-%016" PRIx64,
                         anchor.kind == ANCHOR_ROOT ? "root" : "hidden", anchor.key);
}

static const char *record_path(state_folder *book, mark anchor)
{
    return cordon_path_join(book->memory, cordon_state_path(book, "marks"),
                            record_name(book, anchor));
}

mark_list cordon_journal_list(state_folder *book)
{
    text_list names = {0};
    mark_list anchors = {0};

    cordon_list_folder(book->memory, cordon_state_path(book, "marks"), SIZE_MAX, &names);
    for (size_t i = 0; i < names.count; i++) {
        const char *name = names.items[i], *dash = strchr(name, '-');
        mark anchor = {*name == 'r' ? ANCHOR_ROOT : ANCHOR_HIDE,
                       dash ? strtoull(dash + 1, NULL, 16) : 0, 0};

        if (strcmp(name, record_name(book, anchor)) == 0)
            LIST_PUSH(book->memory, anchors, anchor);
    }
    return anchors;
}

/* Always the same length, so that it can be overwritten in place. */
static const char *head_of(state_folder *book, const record *entry)
{
    const uint64_t numbers[NUMBER_COUNT] = {entry->since,    entry->used,         entry->audited,
                                            entry->protects, entry->keep_seconds, entry->runs,
                                            entry->flags};
    const char *head = cordon_format(book->memory, "%s%d\n", title, FORMAT);

    for (size_t i = 0; i < NUMBER_COUNT; i++)
        head = cordon_format(book->memory, "%s%016" PRIx64 " ", head, numbers[i]);
    return cordon_format(book->memory, "%s%016" PRIx64 "\n", head,
                         cordon_hash(0, numbers, sizeof(numbers)));
}

/* Cuts the next whole line out of the text; NULL if none is left. */
static char *next_line(char **text)
{
    char *line = *text, *end = strchr(line, '\n');

    if (!end)
        return NULL;
    *end = 0;
    *text = end + 1;
    return line;
}

static void read_numbers(char *line, record *entry)
{
    uint64_t numbers[NUMBER_COUNT];

    if (!line || strlen(line) != (size_t)(NUMBER_COUNT + 1) * (DIGITS + 1) - 1)
        return;
    for (size_t i = 0; i < NUMBER_COUNT; i++)
        numbers[i] = strtoull(line, &line, 16);
    if (strtoull(line, NULL, 16) != cordon_hash(0, numbers, sizeof(numbers)))
        return;
    entry->since = numbers[0];
    entry->used = numbers[1];
    entry->audited = numbers[2];
    entry->protects = numbers[3];
    entry->keep_seconds = (uint32_t)numbers[4];
    entry->runs = (uint32_t)numbers[5];
    entry->flags = (uint32_t)numbers[6];
}

/* Whatever is damaged reads as "not complete", which costs a walk and nothing else. */
cordon_status cordon_record_load(state_folder *book, mark anchor, record *entry,
                                 cordon_error *error)
{
    const char *path = record_path(book, anchor);
    size_t size;
    char *text = (char *)cordon_read_file(book->memory, path, SIZE_LIMIT, &size), *line;

    *entry = (record){.anchor = anchor};
    if (!text)
        return cordon_is_gone(GetLastError())
                   ? CORDON_OK
                   : cordon_fail_os(error, "read Cordon's state at", path);
    line = next_line(&text);
    if (line && strncmp(line, title, strlen(title)) == 0 &&
        strtoul(line + strlen(title), NULL, 10) > FORMAT)
        return cordon_fail(error, CORDON_REFUSED,
                           "%s is from a newer Cordon; use that one, or revoke its marks with it",
                           path);
    read_numbers(next_line(&text), entry);
    line = next_line(&text);
    entry->path = line && cordon_local_prefix(line) ? line : NULL;
    while (entry->path && (line = next_line(&text)) != NULL && cordon_local_prefix(line))
        LIST_PUSH(book->memory, entry->programs, line);
    if (!entry->path || !line || strcmp(line, "end") != 0)
        entry->flags &= ~(uint32_t)RECORD_COMPLETE;
    return cordon_check_memory(book->memory, error);
}

cordon_status cordon_record_save(state_folder *book, const record *entry, bool durably,
                                 cordon_error *error)
{
    const char *path = record_path(book, entry->anchor);
    const char *start = cordon_format(book->memory, "%s%s\n", head_of(book, entry), entry->path);
    size_t size = strlen(start) + sizeof("end\n");

    for (size_t i = 0; i < entry->programs.count; i++)
        size += strlen(entry->programs.items[i]) + 1;

    char *text = cordon_alloc(book->memory, size), *end = text;
    TRY(cordon_check_memory(book->memory, error));
    end += snprintf(end, size, "%s", start);
    for (size_t i = 0; i < entry->programs.count; i++)
        end += snprintf(end, size - (size_t)(end - text), "%s\n", entry->programs.items[i]);
    memcpy(end, "end\n", sizeof("end\n"));
    if (cordon_make_folders(cordon_path_parent(book->memory, path)) &&
        cordon_replace_file(path, text, size - 1, durably ? WRITE_DURABLY : 0))
        return CORDON_OK;
    return cordon_fail_os(error, "write Cordon's state at", path);
}

cordon_status cordon_record_update(state_folder *book, const record *entry, cordon_error *error)
{
    const char *path = record_path(book, entry->anchor), *head = head_of(book, entry);
    HANDLE file = cordon_open(cordon_name_of_path(book->memory, path),
                              FILE_WRITE_DATA | SYNCHRONIZE, SHARE_ALL);
    DWORD count;
    bool written = file && WriteFile(file, head, (DWORD)strlen(head), &count, NULL);

    cordon_close(&file);
    return written ? CORDON_OK : cordon_record_save(book, entry, false, error);
}

cordon_status cordon_record_remove(state_folder *book, mark anchor, cordon_error *error)
{
    const char *path = record_path(book, anchor);

    return cordon_remove(path) ? CORDON_OK : cordon_fail_os(error, "remove", path);
}
