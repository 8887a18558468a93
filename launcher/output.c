#include "launcher.h"

#include <stdarg.h>
#include <string.h>

#define PREFIX "cordon: "

enum { PROGRESS_WIDTH = 40, ESCAPE_SIZE = 4 };

stream standard_output, standard_error;
bool print_has_failed;

/* For stderr and the progress on it, since the proxy and the watchdog have threads of their own. */
static thread_lock lock;
static bool progress_is_shown;

/* Returns the length of the UTF-8 character at `text`, or 0 if there is none. */
static size_t decode(const char *text, uint32_t *point)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;

    *point = bytes[0];
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xC0 || bytes[0] > 0xF4)
        return 0;
    size_t length = 2 + (size_t)(bytes[0] >= 0xE0) + (size_t)(bytes[0] >= 0xF0);
    *point &= 0x7FU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return 0;
        *point = *point << 6 | (bytes[i] & 0x3FU);
    }
    bool is_surrogate = *point >= 0xD800 && *point <= 0xDFFF;
    return *point < smallest[length] || *point > 0x10FFFF || is_surrogate ? 0 : length;
}

static bool steers_a_terminal(uint32_t point)
{
    return point < 0x20 || (point >= 0x7F && point <= 0x9F) ||
           (point >= 0x2028 && point <= 0x202E) || (point >= 0x2066 && point <= 0x2069);
}

static const char *escape(arena *memory, const char *text, bool for_terminal)
{
    char *copy = cordon_alloc(memory, strlen(text) * ESCAPE_SIZE + 1), *end = copy;

    while (copy && *text) {
        uint32_t point;
        size_t length = decode(text, &point);

        if (length > 0 && !(for_terminal && steers_a_terminal(point))) {
            memcpy(end, text, length);
            end += length;
            text += length;
        } else {
            unsigned byte = (unsigned char)*text++;
            end += for_terminal ? snprintf(end, ESCAPE_SIZE + 1, "\\x%02x", byte)
                                : snprintf(end, ESCAPE_SIZE + 1, "\xEF\xBF\xBD");
        }
    }
    return copy ? copy : "";
}

const char *text_for_terminal(arena *memory, const char *text)
{
    return escape(memory, text, true);
}

const char *text_for_json(arena *memory, const char *text)
{
    return escape(memory, text, false);
}

/* One write each time, so that the command's own output cannot split a line. */
static void write_to_stderr(const char *text, bool is_progress)
{
    char blank[PROGRESS_WIDTH + 2];

    (void)snprintf(blank, sizeof(blank), "%*s\r", PROGRESS_WIDTH, "");
    cordon_lock(&lock);
    /* This relies on no escape sequence, because old consoles have none. */
    if (progress_is_shown && !is_progress)
        (void)write_with_limit(&standard_error, blank, WAIT_BRIEFLY);
    if (*text)
        (void)write_with_limit(&standard_error, text, WAIT_BRIEFLY);
    progress_is_shown = is_progress;
    cordon_unlock(&lock);
}

void say(const char *format, ...)
{
    arena memory = {0};
    va_list values;

    va_start(values, format);
    const char *line = text_for_terminal(&memory, cordon_format_list(&memory, format, values));
    va_end(values);
    line = cordon_format(&memory, PREFIX "%s\n", line);
    write_to_stderr(memory.failed ? PREFIX "out of memory\n" : line, false);
    cordon_arena_free(&memory);
}

void print(const char *format, ...)
{
    arena memory = {0};
    va_list values;

    va_start(values, format);
    const char *line = text_for_terminal(&memory, cordon_format_list(&memory, format, values));
    va_end(values);
    print_verbatim(cordon_join(&memory, line, '\n', ""));
    print_has_failed |= memory.failed;
    cordon_arena_free(&memory);
}

void print_verbatim(const char *text)
{
    progress_end();
    print_has_failed |= !standard_output.is_open || !os_write(&standard_output, text);
}

void progress_show(const char *verb, const char *path, uint64_t count)
{
    char text[PROGRESS_WIDTH];

    if (!standard_error.is_terminal)
        return;
    /* The path gets a line of its own, because a line that wraps cannot be overwritten. */
    if (!progress_is_shown)
        say("%s %s", verb, path);
    (void)snprintf(text, sizeof(text), PREFIX "%llu entries\r", (unsigned long long)count);
    write_to_stderr(text, true);
}

void progress_end(void)
{
    write_to_stderr("", false);
}
