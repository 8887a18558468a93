#include "base/base.h"

#include <string.h>

static bool is_one_of(char character, const char *set)
{
    return character != '\0' && strchr(set, character) != NULL;
}

span cordon_span(const char *text)
{
    return (span){text, strlen(text)};
}

span cordon_span_take(span *rest, const char *stops)
{
    span taken = {rest->text, 0};

    while (taken.size < rest->size && !is_one_of(taken.text[taken.size], stops))
        taken.size++;

    size_t used = taken.size + (taken.size < rest->size);
    *rest = (span){rest->text + used, rest->size - used};
    return taken;
}

char cordon_lower(char letter)
{
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

bool cordon_span_is_word(span piece, const char *others)
{
    for (size_t i = 0; i < piece.size; i++) {
        char next = cordon_lower(piece.text[i]);

        if (!(next >= 'a' && next <= 'z') && !(next >= '0' && next <= '9') &&
            !is_one_of(next, others))
            return false;
    }
    return piece.size > 0;
}

bool cordon_span_skip(span *rest, const char *lower)
{
    size_t size = strlen(lower);

    for (size_t i = 0; i < size; i++)
        if (i == rest->size || cordon_lower(rest->text[i]) != lower[i])
            return false;
    *rest = (span){rest->text + size, rest->size - size};
    return true;
}

bool cordon_span_is(span piece, const char *lower)
{
    return cordon_span_skip(&piece, lower) && piece.size == 0;
}

bool cordon_span_number(span digits, uint64_t *number)
{
    *number = 0;
    for (size_t i = 0; i < digits.size; i++) {
        if (digits.text[i] < '0' || digits.text[i] > '9' || *number >= UINT64_MAX / 10)
            return false;
        *number = *number * 10 + (uint64_t)(digits.text[i] - '0');
    }
    return digits.size > 0;
}

int cordon_hex_digit(char digit)
{
    static const char digits[] = "0123456789abcdef";

    digit = cordon_lower(digit);
    return is_one_of(digit, digits) ? (int)(strchr(digits, digit) - digits) : -1;
}
