#include "formats/model/column.h"

enum { SHORTEST_RUN = 4 };

static uint8_t *put_run(uint8_t *to, size_t count, int64_t first, uint64_t step)
{
    to = cs_number_store(to, 2 * (count - 1));
    to = cs_number_store(to, cs_zigzag((int64_t)step));
    return cs_number_store(to, cs_zigzag(first));
}

CS_INLINE uint8_t *put_literals(uint8_t *to, const struct cs_integers *values, size_t from,
                                size_t end)
{
    if (from < end)
        to = cs_number_store(to, 2 * (end - from - 1) + 1);
    for (size_t i = from; i < end; i++)
        to = cs_number_store(to, cs_zigzag(cs_integer_at(values, i)));
    return to;
}

CS_INLINE uint64_t step_at(const struct cs_integers *values, size_t i)
{
    return (uint64_t)cs_integer_at(values, i + 1) - (uint64_t)cs_integer_at(values, i);
}

CS_INLINE uint8_t *put_array(uint8_t *to, const struct cs_integers values, size_t count)
{
    size_t written = 0;
    for (size_t i = 0; i + SHORTEST_RUN <= count;) {
        const uint64_t step = step_at(&values, i);
        size_t last = i + 1;
        while (last + 1 < count && step_at(&values, last) == step)
            last++;
        if (last + 1 - i >= SHORTEST_RUN) {
            to = put_literals(to, &values, written, i);
            to = put_run(to, last + 1 - i, cs_integer_at(&values, i), step);
            written = ++last;
        }
        i = last;
    }
    return put_literals(to, &values, written, count);
}

void cs_column_put(struct cs_buf *buf, const struct cs_integers *values, size_t count)
{
    /* The tokens go behind room for their length, and then move up to it. */
    uint8_t *const start = cs_buf_room(buf, (values->array ? count + 6 : 6) * CS_NUMBER_MAX);
    if (!start)
        return;
    uint8_t *const tokens = start + CS_NUMBER_MAX, *end = tokens;
    if (values->array && values->width == 4) /* a loop for each width */
        end = put_array(tokens, (struct cs_integers){.array = values->array, .width = 4}, count);
    else if (values->array)
        end = put_array(tokens, (struct cs_integers){.array = values->array, .width = 8}, count);
    else if (count == 1)
        end = put_literals(tokens, values, 0, 1);
    else if (count)
        end = put_run(tokens, count, values->first, values->step);
    const size_t size = (size_t)(end - tokens);
    uint8_t *const to = cs_number_store(start, size);
    memmove(to, tokens, size);
    buf->count = (size_t)(to + size - buf->at);
}
