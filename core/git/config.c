#include "git/git.h"

#include <string.h>

static const char blanks[] = " \t\r";
static const char word_letters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-";

static const char *skip_bom(const char *text)
{
    return strncmp(text, "\xEF\xBB\xBF", 3) == 0 ? text + 3 : text;
}

/* Steps over a word, and says whether it was `wanted` in any letter case. */
static bool read_word(const char **text, const char *wanted)
{
    size_t length = strspn(*text, word_letters);
    bool same = length == strlen(wanted);

    for (size_t i = 0; same && i < length; i++)
        same = ((*text)[i] | 0x20) == wanted[i];
    *text += length;
    return same;
}

static char unescape(char letter)
{
    switch (letter) {
    case 'n':
        return '\n';
    case 't':
        return '\t';
    case 'b':
        return '\b';
    default:
        return letter;
    }
}

/* Reads up to one of `stops` outside quotes, or the end of the line, into `out`. */
static void read_value(const char **text, const char *stops, char *out)
{
    const char *at = *text + strspn(*text, blanks);
    size_t length = 0, kept = 0; /* `kept` leaves out trailing blanks */
    bool quoted = false;

    for (; *at && *at != '\n' && (quoted || !strchr(stops, *at)); at++) {
        if (*at == '"') {
            quoted = !quoted;
        } else if (*at == '\\' && (at[1] == '\n' || (at[1] == '\r' && at[2] == '\n'))) {
            at += at[1] == '\r' ? 2 : 1;
        } else if (*at == '\\' && at[1] && strchr("ntb\"\\", at[1])) {
            out[length++] = unescape(*++at);
            kept = length;
        } else {
            out[length++] = *at;
            kept = quoted || !strchr(blanks, *at) ? length : kept;
        }
    }
    out[kept] = 0;
    *text = at;
}

git_entries cordon_git_config(arena *memory, const char *text, const char *section, const char *key)
{
    git_entries entries = {0};
    char *value = cordon_alloc(memory, strlen(text) + 1);
    const char *subsection = NULL; /* NULL outside the wanted sections */

    for (text = skip_bom(text); value && *(text += strspn(text, " \t\r\n"));) {
        if (*text == '[') {
            text++;
            bool wanted = read_word(&text, section);
            text += *text == '.';
            read_value(&text, "]", value);
            subsection = wanted ? cordon_format(memory, "%s", value) : NULL;
            text += *text == ']';
            continue; /* a key may follow on the same line */
        }

        bool wanted = read_word(&text, key);
        text += strspn(text, blanks);
        if (*text == '=') {
            text++;
            read_value(&text, "#;", value);
            if (wanted && subsection)
                LIST_PUSH(memory, entries,
                          ((git_entry){subsection, cordon_format(memory, "%s", value)}));
        }
        text += strcspn(text, "\n");
    }
    return entries;
}

const char *cordon_git_pointer(arena *memory, const char *text, const char *prefix)
{
    text = skip_bom(text);
    if (strncmp(text, prefix, strlen(prefix)) != 0)
        return NULL;
    text += strlen(prefix);

    size_t length = strlen(text);
    while (length && strchr("\r\n", text[length - 1]))
        length--;
    return length ? cordon_copy(memory, text, length) : NULL;
}
