#include "formats/base/text.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SPACE " \t\r\n"

bool cs_scan_number(const char **at, uint64_t *number)
{
    const char *start = *at + strspn(*at, SPACE);
    char *end;
    errno = 0;
    const uint64_t value = strtoull(start, &end, 10);
    if (!isdigit((unsigned char)*start) || errno)
        return false;
    *number = value;
    *at = end;
    return true;
}

bool cs_scan_char(const char **at, char wanted)
{
    const char *start = *at + strspn(*at, SPACE);
    if (*start != wanted)
        return false;
    *at = start + (wanted != '\0');
    return true;
}

bool cs_parse_number(const char *text, uint64_t *number)
{
    return text && cs_scan_number(&text, number) && cs_scan_char(&text, '\0');
}

bool cs_scan_size(const char **at, uint64_t *bytes)
{
    static const char units[] = "KMGT";
    const char *rest = *at;
    uint64_t whole;
    double fraction = 0, weight = 1;
    if (!cs_scan_number(&rest, &whole))
        return false;
    if (*rest == '.')
        for (rest++; isdigit((unsigned char)*rest); rest++)
            fraction += (*rest - '0') * (weight /= 10);
    rest += strspn(rest, " ");
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    const int shift = unit ? 10 * (int)(unit - units + 1) : 0;
    rest += unit ? 1 + (tolower((unsigned char)rest[1]) == 'i') : 0;
    if (whole >> (63 - shift) || (fraction > 0 && !unit))
        return false;
    *bytes = (whole << shift) + (uint64_t)(fraction * (double)((uint64_t)1 << shift));
    *at = rest + (toupper((unsigned char)*rest) == 'B');
    return true;
}

bool cs_parse_size(const char *text, uint64_t *bytes)
{
    return cs_scan_size(&text, bytes) && cs_scan_char(&text, '\0');
}

size_t cs_bom_length(const char *text)
{
    return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
}

bool cs_scan_item(const char **at, char *item, size_t size)
{
    *at += strspn(*at, "," SPACE);
    const size_t length = strcspn(*at, "," SPACE);
    snprintf(item, size, "%.*s", (int)length, *at);
    *at += length;
    return length > 0;
}

/* Levenshtein distance over the first 63 characters, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t row[64];
    const size_t width = strnlen(b, CS_COUNT(row) - 1);
    for (size_t j = 0; j < CS_COUNT(row); j++)
        row[j] = j;
    for (size_t i = 0; a[i] && i < CS_COUNT(row) - 1; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 0; j < width; j++) {
            const size_t swap =
                diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = CS_MIN(swap, CS_MIN(row[j], diagonal) + 1);
        }
    }
    return row[width];
}

void cs_nearest_offer(struct cs_nearest *nearest, const char *candidate)
{
    const size_t distance = edit_distance(nearest->word, candidate);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}

size_t cs_utf8_length(const char *text)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *at = (const uint8_t *)text;
    if (*at < 0xc0 || *at >= 0xf8)
        return *at && *at < 0x80;
    const size_t length = *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
    uint32_t code = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    return code >= least[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

enum { ESCAPE_LENGTH = 4 };

void cs_utf8_escape(char *to, size_t size, const char *text)
{
    while (*text) {
        const size_t length = cs_utf8_length(text), written = length ? length : ESCAPE_LENGTH;
        if (written >= size)
            break;
        if (length)
            memcpy(to, text, length);
        else
            snprintf(to, size, "\\x%02x", (uint8_t)*text);
        text += CS_MAX(length, 1);
        to += written;
        size -= written;
    }
    *to = '\0';
}

void cs_utf8_unescape(char *text)
{
    const char *from = text;
    while (*from) {
        const bool escape = from[0] == '\\' && from[1] == 'x' && from[2] >= '8' &&
                            isxdigit((uint8_t)from[2]) && isxdigit((uint8_t)from[3]);
        *text++ = (char)(escape ? strtol((char[]){from[2], from[3], '\0'}, NULL, 16) : *from);
        from += escape ? ESCAPE_LENGTH : 1;
    }
    *text = '\0';
}

const char *cs_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}
