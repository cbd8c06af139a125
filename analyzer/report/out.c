#include "analyzer/report/out.h"

#include "analyzer/base/xalloc.h"

#include <assert.h>
#include <errno.h>

/* A text table takes its column widths from its first rows, and then streams. */
enum { HELD_ROWS = 1024, DRAIN_BYTES = 1 << 16, LABEL_WIDTH = 18, SCREEN_WIDTH = 100 };

static void put(struct cs_out *out, const char *text)
{
    cs_put_bytes(&out->buf, text, strlen(text));
}

static void end_line(struct cs_out *out)
{
    put(out, "\n");
    out->lines++;
}

static void drain(struct cs_out *out, size_t least)
{
    cs_xalloc_check(!out->buf.failed && !out->held.failed && !out->closers.failed);
    out->started = out->started || out->buf.count;
    if (!out->file || out->buf.count < least)
        return;
    if (!out->write_errno && fwrite(out->buf.at, out->buf.count, 1, out->file) != 1)
        out->write_errno = errno;
    out->sent = true;
    out->buf.count = 0;
}

bool cs_out_restart(struct cs_out *out)
{
    if (out->sent)
        return false;
    out->buf.count = out->closers.count = out->tables.count = out->held.count = out->lines = 0;
    out->started = out->comma = out->found = false;
    return true;
}

static void json_start(struct cs_out *out, const char *key)
{
    put(out, !out->started ? "{" : out->comma ? "," : "");
    out->started = out->comma = true;
    if (key) {
        put(out, out->closers.count ? "" : "\n");
        cs_value_put(&out->buf, CS_JSON, cs_text(key));
        put(out, ": ");
    }
}

static void json_open(struct cs_out *out, const char *key, const char *brackets)
{
    if (out->format != CS_JSON)
        return;
    json_start(out, key);
    cs_put_bytes(&out->buf, brackets, 1);
    cs_put_bytes(&out->closers, brackets + 1, 1);
    out->comma = false;
}

void cs_out_object(struct cs_out *out, const char *key)
{
    json_open(out, key, "{}");
}

void cs_out_array(struct cs_out *out, const char *key)
{
    json_open(out, key, "[]");
}

void cs_out_close(struct cs_out *out)
{
    if (out->format != CS_JSON)
        return;
    assert(out->closers.count);
    cs_put_bytes(&out->buf, &out->closers.at[--out->closers.count], 1);
    out->comma = true;
}

void cs_out_say(struct cs_out *out, const char *format, ...)
{
    if (out->format != CS_TEXT)
        return;
    struct cs_buf line = {0};
    va_list list;
    va_start(list, format);
    cs_buf_vprintf(&line, format, list);
    va_end(list);
    cs_value_put(&out->buf, CS_TEXT, cs_text(cs_buf_text(&line)));
    end_line(out);
    cs_buf_free(&line);
    drain(out, DRAIN_BYTES);
}

void cs_out_paragraph(struct cs_out *out, const char *lead, const char *text)
{
    const int indent = (int)strlen(lead);
    for (const size_t width = SCREEN_WIDTH - (size_t)indent; *text; lead = "") {
        size_t length = strlen(text);
        const char *space = length > width ? memrchr(text, ' ', width + 1) : NULL;
        length = space ? (size_t)(space - text) : length;
        cs_out_say(out, "%-*s%.*s", indent, lead, (int)length, text);
        text += length + (space != NULL);
    }
}

void cs_out_gap(struct cs_out *out)
{
    if (out->format == CS_TEXT && out->started)
        end_line(out);
}

void cs_out_field(struct cs_out *out, const char *key, const char *label, struct cs_value value)
{
    if (out->format == CS_JSON) {
        json_start(out, key);
        cs_value_put(&out->buf, CS_JSON, value);
    } else if (out->format == CS_TEXT && label) {
        cs_buf_printf(&out->buf, "%-*s ", LABEL_WIDTH, label);
        cs_value_put(&out->buf, CS_TEXT, value);
        end_line(out);
    }
    drain(out, DRAIN_BYTES);
}

static void parse_columns(struct cs_out *out, const char *at)
{
    for (out->column_count = 0; *at; at += *at == '|') {
        assert(out->column_count < CS_MAX_COLUMNS);
        struct cs_column *column = &out->columns[out->column_count++];
        *column = (struct cs_column){.key = at, .key_length = (uint32_t)strcspn(at, ":|")};
        at += column->key_length;
        if (*at == ':') {
            column->label = ++at;
            column->width = column->label_length = (uint32_t)strcspn(at, "|");
            at += column->label_length;
        }
    }
}

static void start_table(struct cs_out *out, const char *key, const char *heading,
                        const char *columns, bool keyed)
{
    parse_columns(out, columns);
    out->heading = heading;
    out->keyed = keyed;
    out->rows = 0;
    out->muted = out->format == CS_TEXT && !heading;
    json_open(out, key, keyed ? "{}" : "[]");
    if (out->format != CS_CSV)
        return;
    cs_buf_printf(&out->tables, "%s%s", out->tables.count ? ", " : "", key);
    out->muted = out->found || (out->table && strcmp(out->table, key) != 0);
    for (size_t i = 0; i < out->column_count && !out->muted; i++) {
        cs_put_bytes(&out->buf, out->columns[i].key, out->columns[i].key_length);
        put(out, i + 1 < out->column_count ? "," : "\n");
        out->found = true;
    }
}

void cs_out_table(struct cs_out *out, const char *key, const char *heading, const char *columns)
{
    start_table(out, key, heading, columns, false);
}

void cs_out_keyed_table(struct cs_out *out, const char *key, const char *heading,
                        const char *columns)
{
    start_table(out, key, heading, columns, true);
}

static void text_cell(struct cs_out *out, const struct cs_column *column, const char *text,
                      size_t length)
{
    const size_t size = CS_MAX(column->width, length);
    uint8_t *to = cs_xalloc(cs_buf_room(&out->buf, size + 2));
    memset(to, ' ', size + 2);
    memcpy(to + 2 + (column->left ? 0 : size - length), text, length);
    out->buf.count += size + 2;
}

static void text_line_end(struct cs_out *out)
{
    while (out->buf.count && out->buf.at[out->buf.count - 1] == ' ')
        out->buf.count--;
    end_line(out);
}

static void text_header(struct cs_out *out)
{
    cs_out_gap(out);
    if (*out->heading)
        cs_out_say(out, "%s", out->heading);
    for (const struct cs_column *c = out->columns; c < out->columns + out->column_count; c++)
        if (c->label)
            text_cell(out, c, c->label, c->label_length);
    text_line_end(out);
}

/* Each held cell is its length and its characters. */
static void text_release(struct cs_out *out)
{
    for (struct cs_cursor in = cs_cursor_of(&out->held); cs_left(&in);) {
        for (const struct cs_column *c = out->columns; c < out->columns + out->column_count; c++) {
            if (!c->label)
                continue;
            uint32_t length;
            memcpy(&length, cs_get_bytes(&in, sizeof length).at, sizeof length);
            text_cell(out, c, (const char *)cs_get_bytes(&in, length).at, length);
        }
        text_line_end(out);
    }
    out->held.count = 0;
}

static void text_row(struct cs_out *out, const struct cs_value *values)
{
    for (size_t i = 0; i < out->column_count; i++) {
        struct cs_column *column = &out->columns[i];
        if (!column->label)
            continue;
        uint32_t length = 0;
        cs_put_bytes(&out->held, &length, sizeof length);
        const size_t start = out->held.count;
        cs_value_put(&out->held, CS_TEXT, values[i]);
        cs_xalloc_check(!out->held.failed);
        length = (uint32_t)(out->held.count - start);
        memcpy(out->held.at + start - sizeof length, &length, sizeof length);
        column->width = CS_MAX(column->width, length);
        column->left = column->left || values[i].unit == CS_UNIT_TEXT;
    }
    if (out->rows == HELD_ROWS)
        text_header(out);
    if (out->rows >= HELD_ROWS)
        text_release(out);
}

static void json_row(struct cs_out *out, const struct cs_value *values)
{
    put(out, out->rows > 1 ? ",\n  " : "\n  ");
    if (out->keyed) {
        cs_value_put(&out->buf, CS_JSON, values[0]);
        put(out, ": ");
    }
    for (size_t i = out->keyed; i < out->column_count; i++) {
        const struct cs_column *column = &out->columns[i];
        char *const start = cs_xalloc(cs_buf_room(&out->buf, column->key_length + 8));
        char *to = i == out->keyed ? stpcpy(start, "{\"") : stpcpy(start, ", \"");
        to = stpcpy(mempcpy(to, column->key, column->key_length), "\": ");
        out->buf.count += (size_t)(to - start);
        cs_value_put(&out->buf, CS_JSON, values[i]);
    }
    put(out, "}");
}

void cs_out_row(struct cs_out *out, const struct cs_value *values, size_t count)
{
    assert(count == out->column_count);
    if (out->muted)
        return;
    out->rows++;
    if (out->format == CS_TEXT)
        text_row(out, values);
    else if (out->format == CS_JSON)
        json_row(out, values);
    for (size_t i = 0; out->format == CS_CSV && i < count; i++) {
        cs_value_put(&out->buf, CS_CSV, values[i]);
        cs_put_bytes(&out->buf, i + 1 < count ? "," : "\n", 1);
    }
    drain(out, DRAIN_BYTES);
}

void cs_out_table_end(struct cs_out *out)
{
    if (out->format == CS_TEXT && out->held.count) {
        text_header(out);
        text_release(out);
    }
    cs_out_close(out);
    drain(out, DRAIN_BYTES);
}

int cs_out_finish(struct cs_out *out, struct cs_error *err)
{
    if (out->format == CS_JSON && out->started) {
        while (out->closers.count)
            cs_out_close(out);
        put(out, "\n}\n");
    }
    drain(out, 1);
    if (out->file && fflush(out->file) != 0 && !out->write_errno)
        out->write_errno = errno;
    int status = 0;
    if (out->write_errno)
        status = cs_fail(err, "cannot write the report: %s", strerror(out->write_errno));
    else if (out->tables.count && !out->found)
        status = cs_fail_usage(err, "--table: '%s' is not one of %s", out->table,
                               cs_buf_text(&out->tables));
    cs_buf_free(&out->closers);
    cs_buf_free(&out->tables);
    cs_buf_free(&out->held);
    return status;
}
