#include "formats/rules/json_scan.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

enum { MOST_DEPTH = 64 };

char cs_json_peek(struct cs_json_scanner *in)
{
    if (in->expected)
        return '\0';
    while (*in->at && strchr(" \t\r\n", *in->at))
        in->line += *in->at++ == '\n';
    return *in->at;
}

bool cs_json_fail(struct cs_json_scanner *in, const char *expected)
{
    if (!in->expected)
        in->expected = expected;
    return false;
}

static bool take(struct cs_json_scanner *in, char wanted)
{
    const bool found = cs_json_peek(in) == wanted;
    in->at += found;
    return found;
}

static bool next_item(struct cs_json_scanner *in, size_t index, bool object)
{
    if (index == 0 && !take(in, object ? '{' : '['))
        return cs_json_fail(in, object ? "an object" : "an array");
    if (take(in, object ? '}' : ']'))
        return false;
    return index == 0 || take(in, ',') || cs_json_fail(in, object ? "',' or '}'" : "',' or ']'");
}

bool cs_json_member(struct cs_json_scanner *in, size_t index, struct cs_json_string *key)
{
    return next_item(in, index, true) && cs_json_string(in, key) &&
           (take(in, ':') || cs_json_fail(in, "':'"));
}

bool cs_json_element(struct cs_json_scanner *in, size_t index)
{
    return next_item(in, index, false);
}

/* `at` is on a backslash, and moves past the escape. */
static char take_escape(struct cs_json_scanner *in)
{
    static const char letters[] = "\"\\/bfnrt", meanings[] = "\"\\/\b\f\n\r\t";
    const char *letter = in->at[1] ? strchr(letters, in->at[1]) : NULL;
    if (letter) {
        in->at += 2;
        return meanings[letter - letters];
    }
    char digits[5] = "";
    if (in->at[1] == 'u')
        memcpy(digits, in->at + 2, strnlen(in->at + 2, 4));
    if (strspn(digits, DIGITS "abcdefABCDEF") < 4) {
        cs_json_fail(in, "a valid escape");
        return '?';
    }
    in->at += 6;
    const long code = strtol(digits, NULL, 16);
    return (char)(code > 0 && code < 128 ? code : '?');
}

bool cs_json_string(struct cs_json_scanner *in, struct cs_json_string *string)
{
    *string = (struct cs_json_string){""};
    if (!take(in, '"'))
        return cs_json_fail(in, "a string");
    for (size_t length = 0; !in->expected && *in->at != '"'; length++) {
        if ((unsigned char)*in->at < ' ')
            return cs_json_fail(in, "a closing quote");
        const char character = (char)(*in->at == '\\' ? take_escape(in) : *in->at++);
        if (length < sizeof string->text - 1)
            string->text[length] = character;
    }
    return take(in, '"');
}

/* Returns the length of the number's part before any fraction, or 0 if there is no number. */
static size_t integer_length(const char *at)
{
    const size_t length = strspn(at, DIGITS);
    return length > 1 && *at == '0' ? 0 : length;
}

bool cs_json_whole_number(struct cs_json_scanner *in, uint64_t *number)
{
    const size_t length = cs_json_peek(in) ? integer_length(in->at) : 0;
    if (!length || (in->at[length] && strchr(".eE", in->at[length])))
        return cs_json_fail(in, "a whole number");
    *number = strtoull(in->at, NULL, 10);
    in->at += length;
    return true;
}

static void skip_scalar(struct cs_json_scanner *in)
{
    static const char *const words[] = {"true", "false", "null"};
    for (size_t i = 0; i < CS_COUNT(words); i++) {
        if (strncmp(in->at, words[i], strlen(words[i])) == 0) {
            in->at += strlen(words[i]);
            return;
        }
    }
    char *end;
    (void)strtod(in->at, &end);
    const bool number = integer_length(in->at + (*in->at == '-')) &&
                        (size_t)(end - in->at) == strspn(in->at, DIGITS "+-.eE");
    if (number)
        in->at = end;
    else
        cs_json_fail(in, "a value");
}

void cs_json_skip(struct cs_json_scanner *in)
{
    struct {
        bool object;
        size_t index;
    } open[MOST_DEPTH];
    struct cs_json_string ignored;
    size_t depth = 0;
    do {
        const char first = cs_json_peek(in);
        if (first == '"') {
            cs_json_string(in, &ignored);
        } else if (first && first != '{' && first != '[') {
            skip_scalar(in);
        } else if (first && depth < MOST_DEPTH) {
            open[depth].object = first == '{';
            open[depth++].index = 0;
        } else {
            cs_json_fail(in, first ? "less nesting" : "a value");
        }
        /* Move to the next value, leaving each object and array that has ended. */
        while (depth &&
               !(open[depth - 1].object ? cs_json_member(in, open[depth - 1].index++, &ignored)
                                        : cs_json_element(in, open[depth - 1].index++)))
            depth--;
    } while (depth);
}
