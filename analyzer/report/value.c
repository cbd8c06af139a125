#include "analyzer/report/value.h"

#include "formats/base/text.h"

#include <stdio.h>

/* Writes any value that has no text. It takes less room than a cs_word. */
static char *put_scalar(char *to, enum cs_format format, struct cs_value value)
{
    if (format == CS_TEXT)
        return cs_put_readable(to, value);
    if (!cs_is_number(value))
        return stpcpy(to, format == CS_JSON ? "null" : "");
    return cs_put_exact(to, value);
}

/* Returns the length of the UTF-8 character that starts with a byte above 127, or 0 if it is
 * invalid or a control character (U+0080 to U+009F). */
static size_t printable_length(const uint8_t *at)
{
    return at[0] == 0xc2 && at[1] < 0xa0 ? 0 : cs_utf8_length((const char *)at);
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
        const size_t length = printable_length(at);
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
            (size_t)((text ? put_text(to, format, value.text) : put_scalar(to, format, value)) -
                     to);
}
