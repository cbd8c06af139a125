#include "formats/base/bytes.h"

#include <stdio.h>

void cs_buf_free(struct cs_buf *buf)
{
    free(buf->at);
    *buf = (struct cs_buf){0};
}

void cs_put_blob(struct cs_buf *buf, const void *bytes, size_t size)
{
    cs_put(buf, size);
    cs_put_bytes(buf, bytes, size);
}

void cs_put_text(struct cs_buf *buf, const char *text)
{
    text = text ? text : "";
    cs_put_bytes(buf, text, strlen(text) + 1);
}

void cs_buf_vprintf(struct cs_buf *buf, const char *format, va_list list)
{
    size_t size = 64;
    for (char *to; (to = (char *)cs_buf_room(buf, size));) {
        va_list copy;
        va_copy(copy, list);
        const int length = vsnprintf(to, size, format, copy);
        va_end(copy);
        if (length < 0 || (size_t)length < size) {
            buf->count += (size_t)CS_MAX(length, 0);
            return;
        }
        size = (size_t)length + 1;
    }
}

void cs_buf_printf(struct cs_buf *buf, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    cs_buf_vprintf(buf, format, list);
    va_end(list);
}

const char *cs_buf_text(struct cs_buf *buf)
{
    uint8_t *end = cs_buf_room(buf, 1);
    if (!end)
        return "";
    *end = 0;
    return (const char *)buf->at;
}

const char *cs_get_text(struct cs_cursor *in)
{
    const uint8_t *text = in->at;
    const uint8_t *nul = memchr(text, 0, cs_left(in));
    if (!nul) {
        cs_cursor_fail(in);
        return "";
    }
    in->at = nul + 1;
    return (const char *)text;
}

void cs_put_numbers(struct cs_buf *buf, const void *numbers, size_t size)
{
    uint8_t *to = cs_buf_room(buf, size / sizeof(uint64_t) * CS_NUMBER_MAX);
    for (size_t done = 0; to && done < size; done += sizeof(uint64_t)) {
        uint64_t number;
        memcpy(&number, (const char *)numbers + done, sizeof number);
        to = cs_number_store(to, number);
    }
    buf->count = to ? (size_t)(to - buf->at) : buf->count;
}

void cs_get_numbers(struct cs_cursor *in, void *numbers, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        const uint64_t number = cs_get(in);
        memcpy((char *)numbers + done, &number, sizeof number);
    }
}
