/* A report, written once and streamed as text, JSON or CSV.
 *
 * JSON is one object that holds the fields and tables. Text shows prose, and those fields, tables
 * and columns that have a label. CSV is one table. */
#ifndef CS_OUT_H
#define CS_OUT_H

#include "analyzer/report/value.h"
#include "formats/base/error.h"

#include <stdio.h>

enum { CS_MAX_COLUMNS = 48 };

struct cs_column {
    const char *key, *label;
    uint32_t key_length, label_length, width;
    bool left; /* holds text */
};

/* The caller sets the first three members and zeroes the rest. It frees `buf` after
 * cs_out_finish(). A failed write shows only there. */
struct cs_out {
    enum cs_format format;
    FILE *file;        /* NULL keeps the whole report in `buf` */
    const char *table; /* the key of the one table to write as CSV */
    struct cs_buf buf;
    size_t lines; /* of text so far, without the rows of a table that has not ended */

    /* private */
    struct cs_buf closers, tables, held;
    struct cs_column columns[CS_MAX_COLUMNS];
    size_t column_count, rows;
    const char *heading;
    bool sent; /* some of it has left for the file */
    bool started, comma, keyed, muted, found;
    int write_errno;
};

/* Finishes the report and releases all but `buf`. Fails if a write did, or `table` never came. */
int cs_out_finish(struct cs_out *out, struct cs_error *err);

/* Drops what has been written. Returns false, and drops nothing, if some is already in the file. */
bool cs_out_restart(struct cs_out *out);

/* True once a write has failed, so that a long listing can stop. */
static inline bool cs_out_broken(const struct cs_out *out)
{
    return out->write_errno != 0;
}

/* Whether the report is text, which may shorten and merge what programs get in full. */
static inline bool cs_out_for_people(const struct cs_out *out)
{
    return out->format == CS_TEXT;
}

/* The default of a --limit option: `few` for people, and 0, which means all, for programs. */
static inline uint64_t cs_out_default_limit(const struct cs_out *out, uint64_t few)
{
    return cs_out_for_people(out) ? few : 0;
}

/* Returns how many rows of a long table to write: `few` for people, all for programs. */
static inline size_t cs_out_rows(const struct cs_out *out, size_t count, size_t few)
{
    return cs_out_for_people(out) ? CS_MIN(count, few) : count;
}

/* Writes prose that is wrapped to the screen, in text only. `lead` starts it, and sets its indent.
 */
void cs_out_paragraph(struct cs_out *out, const char *lead, const char *text);

/* Writes one line of prose, in text only. */
void cs_out_say(struct cs_out *out, const char *format, ...) CS_PRINTF(2, 3);

/* Writes an empty line, in text only, unless nothing stands before it. */
void cs_out_gap(struct cs_out *out);

/* Writes a JSON member, or an array element if `key` is NULL. With a label, text gets a line too.
 */
void cs_out_field(struct cs_out *out, const char *key, const char *label, struct cs_value value);

/* These open and close nested values, in JSON only. The key is NULL inside an array. */
void cs_out_object(struct cs_out *out, const char *key);
void cs_out_array(struct cs_out *out, const char *key);
void cs_out_close(struct cs_out *out);

/* Starts a table, which is a JSON array of objects. `columns` reads "key:label|key|...", and must
 * outlive the table. A NULL heading keeps the table out of text; "" shows it without one. An empty
 * table leaves no text. */
void cs_out_table(struct cs_out *out, const char *key, const char *heading, const char *columns);

/* The same, but a JSON object whose keys are the first column, which holds text. */
void cs_out_keyed_table(struct cs_out *out, const char *key, const char *heading,
                        const char *columns);

/* Writes a row, which must have one value for each column. */
void cs_out_row(struct cs_out *out, const struct cs_value *values, size_t count);
#define CS_ROW(out, ...)                                                                           \
    cs_out_row(out, (const struct cs_value[]){__VA_ARGS__},                                        \
               sizeof((const struct cs_value[]){__VA_ARGS__}) / sizeof(struct cs_value))

void cs_out_table_end(struct cs_out *out);

#endif
