/* A column is a sequence of integers, stored as arithmetic runs and literal stretches. Constant
 * counts, strided ranks and long gaps of zeros take a few bytes each. */
#ifndef CS_COLUMN_H
#define CS_COLUMN_H

#include "formats/base/bytes.h"

/* Values to write: an array of 4- or 8-byte integers, or else first, first + step, ... */
struct cs_integers {
    const void *array;
    int64_t first;
    uint8_t width, step;
};

static inline int64_t cs_integer_at(const struct cs_integers *values, size_t i)
{
    if (!values->array)
        return values->first + (int64_t)(i * values->step);
    return values->width == 4 ? ((const int32_t *)values->array)[i]
                              : ((const int64_t *)values->array)[i];
}

/* Appends the first `count` values as a column. If memory is out, the buffer fails. */
void cs_column_put(struct cs_buf *buf, const struct cs_integers *values, size_t count);

/* Reads a column value by value or run by run. A zeroed one is empty. */
struct cs_column_reader {
    struct cs_cursor in; /* goes on past `end`: a number is quickest to read with 8 bytes ahead */
    const uint8_t *end;
    uint64_t value, step; /* unsigned, so that damaged input wraps instead of overflowing */
    uint64_t left;        /* values in the present run, `value` included */
    uint64_t literals;
};

/* Makes `value` the next value, with at least one `left`. */
static inline void cs_column_load(struct cs_column_reader *column)
{
    if (column->left)
        return;
    column->left = 1;
    column->step = 0;
    if (!column->literals) {
        const uint64_t token = cs_get(&column->in);
        if (token & 1) {
            column->literals = token / 2 + 1;
        } else {
            column->left = token / 2 + 1;
            column->step = (uint64_t)cs_get_signed(&column->in);
        }
    }
    column->literals -= column->literals > 0;
    column->value = (uint64_t)cs_get_signed(&column->in);
}

/* Passes `count` values of the present run. */
static inline void cs_column_skip(struct cs_column_reader *column, uint64_t count)
{
    column->left -= count;
    column->value += count * column->step;
}

static inline int64_t cs_column_next(struct cs_column_reader *column)
{
    cs_column_load(column);
    const uint64_t value = column->value;
    cs_column_skip(column, 1);
    return (int64_t)value;
}

/* True if the column held exactly the values that were read. */
static inline bool cs_column_done(const struct cs_column_reader *column)
{
    return !column->in.failed && !column->left && !column->literals && column->in.at == column->end;
}

/* Opens the column that cs_column_put() wrote at `in`, and passes it. */
static inline struct cs_column_reader cs_column_get(struct cs_cursor *in)
{
    const struct cs_cursor own = cs_get_blob(in);
    return (struct cs_column_reader){.in = {own.at, in->end, own.failed}, .end = own.end};
}

#endif
