#include "analyzer/report/value.h"

#include "formats/base/clock.h"

#include <math.h>
#include <stdio.h>

/* Listings print millions of numbers, which printf is too slow for. */
static char *put_digits(char *to, uint64_t number, int least, bool grouped)
{
    int count = 1;
    for (uint64_t power = 10; count < 20 && number >= power; power *= 10)
        count++;
    count = CS_MAX(count, least);
    char *const end = to + count + (grouped ? (count - 1) / 3 : 0);
    char *at = end;
    for (int n = 0; grouped && n < count; n++, number /= 10) {
        if (n && n % 3 == 0)
            *--at = ',';
        *--at = (char)('0' + number % 10);
    }
    for (; at - to >= 2; number /= 100) { /* each division waits for the last, so take pairs */
        const unsigned pair = (unsigned)(number % 100);
        *--at = (char)('0' + pair % 10);
        *--at = (char)('0' + pair / 10);
    }
    if (at > to)
        *to = (char)('0' + number);
    return end;
}

static char *put_seconds(char *to, uint64_t ns, bool trimmed)
{
    to = put_digits(to, ns / CS_SECOND, 1, false);
    *to++ = '.';
    to = put_digits(to, ns % CS_SECOND, 9, false);
    while (trimmed && to[-1] == '0' && to[-2] != '.')
        to--;
    return to;
}

/* Three significant digits in the largest unit that fits. `units` ends with NULL. */
static char *put_scaled(char *to, double value, double step, const char *const *units)
{
    size_t unit = 0;
    for (; units[unit + 1] && value >= step - 0.5; unit++)
        value /= step;
    const uint64_t scale = unit == 0 || value >= 99.95 ? 1 : value >= 9.995 ? 10 : 100;
    const uint64_t rounded = (uint64_t)(CS_MIN(value, 1e15) * (double)scale + 0.5);
    to = put_digits(to, rounded / scale, 1, true);
    if (scale > 1) {
        *to++ = '.';
        to = put_digits(to, rounded % scale, scale == 10 ? 1 : 2, false);
    }
    *to++ = ' ';
    return stpcpy(to, units[unit]);
}

static const char *const byte_units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL};
static const char *const time_units[] = {"ns", "us", "ms", "s", NULL};

static char *put_whole(char *to, bool human, struct cs_value value)
{
    const uint64_t size = value.whole < 0 ? -(uint64_t)value.whole : (uint64_t)value.whole;
    if (value.whole < 0)
        *to++ = '-';
    if (human && value.unit == CS_UNIT_BYTES)
        return put_scaled(to, (double)size, 1024, byte_units);
    if (human && value.unit == CS_UNIT_NS)
        return put_scaled(to, (double)size, 1000, time_units);
    if (value.unit == CS_UNIT_NS || value.unit == CS_UNIT_STAMP)
        return put_seconds(to, size, !human);
    return put_digits(to, size, 1, human && value.unit == CS_UNIT_COUNT);
}

static char *put_unknown(char *to, enum cs_format format)
{
    return stpcpy(to, format == CS_TEXT ? "-" : format == CS_JSON ? "null" : "");
}

static char *put_real(char *to, enum cs_format format, struct cs_value value)
{
    const size_t room = sizeof(struct cs_word);
    if (!isfinite(value.real))
        return put_unknown(to, format);
    if (value.unit == CS_UNIT_RATE && format == CS_TEXT)
        return stpcpy(put_scaled(to, fabs(value.real), 1024, byte_units), "/s");
    if (value.unit == CS_UNIT_RATE)
        return put_digits(to, (uint64_t)CS_MIN(fabs(value.real) + 0.5, 1e19), 1, false);
    if (value.unit == CS_UNIT_SHARE && format == CS_TEXT && fabs(value.real) < 1e9)
        return to + snprintf(to, room, "%.1f%%", 100 * value.real);
    return to + snprintf(to, room, "%.*g", format == CS_TEXT ? 4 : 9, value.real);
}

/* Writes less than a cs_word. */
static char *put_number(char *to, enum cs_format format, struct cs_value value)
{
    switch (value.unit) {
    case CS_UNIT_UNKNOWN:
    case CS_UNIT_TEXT:
    case CS_UNIT_JSON:
        return put_unknown(to, format);
    case CS_UNIT_FLAG:
        if (format == CS_TEXT)
            return stpcpy(to, value.whole ? "yes" : "no");
        return stpcpy(to, value.whole ? "true" : "false");
    case CS_UNIT_SHARE:
    case CS_UNIT_RATE:
    case CS_UNIT_REAL:
        return put_real(to, format, value);
    default:
        return put_whole(to, format == CS_TEXT, value);
    }
}

/* The length of the printable UTF-8 character that starts with a byte above 127, or 0. */
static size_t wide_length(const uint8_t *at)
{
    static const uint32_t least[] = {0, 0, 0xa0, 0x800, 0x10000};
    const size_t length = *at >= 0xf8 || *at < 0xc0 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : 2;
    uint32_t code = *at & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3fU);
    }
    const bool surrogate = code >= 0xd800 && code < 0xe000;
    return code >= least[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

/* Whether every format takes the character as it is. */
static inline bool is_plain(uint8_t c)
{
    return (c >= ' ') & (c < 0x7f) & (c != '"') & (c != '<') & (c != '\\');
}

static char *put_ascii(char *to, enum cs_format format, char c)
{
    const bool control = c < ' ' || c == 0x7f;
    if (format == CS_JSON && (control || c == '<'))
        return to + sprintf(to, "\\u%04x", (unsigned)c);
    if (format == CS_JSON && (c == '"' || c == '\\'))
        *to++ = '\\';
    if (format == CS_CSV && c == '"')
        *to++ = '"';
    *to++ = control ? '?' : c;
    return to;
}

static char *put_text(char *to, enum cs_format format, const char *text)
{
    const bool quoted = format == CS_JSON || (format == CS_CSV && strpbrk(text, "\",;"));
    if (quoted)
        *to++ = '"';
    const char first = text[format == CS_CSV ? strspn(text, " ") : 0];
    if (format == CS_CSV && first && strchr("=+-@", first))
        *to++ = '\'';
    for (const uint8_t *at = (const uint8_t *)text; *at;) {
        if (CS_LIKELY(is_plain(*at))) {
            *to++ = (char)*at++;
            continue;
        }
        if (*at < 0x80) {
            to = put_ascii(to, format, (char)*at++);
            continue;
        }
        const size_t length = wide_length(at);
        to = length ? mempcpy(to, at, length) : stpcpy(to, "\xef\xbf\xbd");
        at += length ? length : 1;
    }
    if (quoted)
        *to++ = '"';
    return to;
}

void cs_value_put(struct cs_buf *buf, enum cs_format format, struct cs_value value)
{
    const bool text = (value.unit == CS_UNIT_TEXT || value.unit == CS_UNIT_JSON) && value.text;
    if (text && value.unit == CS_UNIT_JSON && format == CS_JSON) {
        cs_put_bytes(buf, value.text, strlen(value.text));
        return;
    }
    char *to =
        (char *)cs_buf_room(buf, sizeof(struct cs_word) + (text ? 6 * strlen(value.text) : 0));
    if (to)
        buf->count +=
            (size_t)((text ? put_text(to, format, value.text) : put_number(to, format, value)) -
                     to);
}

struct cs_word cs_word(struct cs_value value)
{
    struct cs_word word;
    *put_number(word.text, CS_TEXT, value) = '\0';
    return word;
}
