#include "libtrace/call_cache.h"

/* A thread's cached calls take this much, and the arrays of a few calls on all ranks. */
enum { BUDGET_BYTES = 1 << 19, BUDGET_BYTES_PER_RANK = 128 };

static bool is_lasting(const struct cs_call *c, const struct cs_layout *layout)
{
    for (size_t d = 0; d < 2; d++) {
        const struct cs_buffer *buffer = layout->places[d].buffer;
        if (layout->sides[d].blocks &&
            (buffer->types || !cs_type_is_cached(c->thread, buffer->type)))
            return false;
    }
    return !c->communicator->adopted &&
           (cs_op_has_matrix(c->op) || c->op == CS_OP_barrier || c->op == CS_OP_ibarrier ||
            cs_reduction_is_common(c->reduction));
}

/* Only arrays that the layout uses may be read, now and when comparing. */
static size_t row_size(const struct cs_call *c, const struct cs_layout *layout, size_t row)
{
    const struct cs_side *side = &layout->sides[row / 2];
    const struct cs_integers *integers = row % 2 ? &side->displs : &side->counts;
    const struct cs_buffer *own = row / 2 == CS_SEND ? &c->send : &c->recv;
    const bool used = side->blocks && integers->array &&
                      (layout->places[row / 2].buffer == own || !cs_op_has_matrix(c->op));
    return used ? (size_t)side->blocks * integers->width : 0;
}

/* The call's place in the cache, with at least `size` bytes in all; NULL if that is not to be had.
 */
static struct cs_cached_call *make_room(const struct cs_call *c, size_t size)
{
    struct cs_cached_call **place = cs_call_cache_of(c->thread, c), *cached = *place;
    const size_t old = cached ? cached->size : 0, total = c->thread->call_cache_bytes - old + size;
    if (size <= old)
        return cached;
    if (total > BUDGET_BYTES + (size_t)cs_capture.size * BUDGET_BYTES_PER_RANK ||
        !(cached = realloc(cached, size)))
        return NULL;
    c->thread->call_cache_bytes = total;
    cached->size = size;
    return *place = cached;
}

void cs_call_cache_keep(const struct cs_call *c, const struct cs_layout *layout)
{
    /* With a stack, the caller does not decide the site. */
    if (cs_capture.settings.stack > 1 || cs_capture.settings.checksums || !is_lasting(c, layout))
        return;
    const void *const arrays[] = {c->send.counts, c->send.displs, c->recv.counts, c->recv.displs};
    size_t sizes[CS_COUNT(arrays)], total = sizeof(struct cs_cached_call);
    for (size_t i = 0; i < CS_COUNT(arrays); i++)
        total += sizes[i] = row_size(c, layout, i);
    struct cs_cached_call *cached = make_room(c, total);
    if (!cached)
        return;
    cached->epoch = cs_comm_epoch;
    cached->comm = c->communicator->id;
    cached->call = *c;
    cached->call.caller = cs_caller(c);
    uint8_t *to = cached->bytes;
    for (size_t i = 0; i < CS_COUNT(arrays); i++) {
        cached->rows[i] = (struct cs_cached_row){to, sizes[i]};
        if (sizes[i])
            to = mempcpy(to, arrays[i], sizes[i]);
    }
}
