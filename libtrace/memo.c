#include "libtrace/memo.h"

/* A thread's memos take this much, and the arrays of a few calls on all ranks. */
enum { BUDGET_BYTES = 1 << 19, BUDGET_BYTES_PER_RANK = 128 };

static bool is_lasting(const struct cs_call *c, const struct cs_shape *shape)
{
    for (size_t d = 0; d < 2; d++) {
        const struct cs_buffer *buffer = shape->places[d].buffer;
        if (shape->sides[d].blocks &&
            (buffer->types || !cs_type_is_cached(c->thread, buffer->type)))
            return false;
    }
    return !c->communicator->adopted &&
           (cs_op_has_matrix(c->op) || c->op == CS_OP_barrier || c->op == CS_OP_ibarrier ||
            cs_reduction_is_common(c->reduction));
}

/* Only arrays that the shape uses may be read, now and when comparing. */
static size_t row_size(const struct cs_call *c, const struct cs_shape *shape, size_t row)
{
    const struct cs_side *side = &shape->sides[row / 2];
    const struct cs_series *series = row % 2 ? &side->displs : &side->counts;
    const struct cs_buffer *own = row / 2 == CS_SEND ? &c->send : &c->recv;
    const bool used = side->blocks && series->array &&
                      (shape->places[row / 2].buffer == own || !cs_op_has_matrix(c->op));
    return used ? (size_t)side->blocks * series->width : 0;
}

/* The call's memo, with at least `size` bytes in all; NULL if that is not to be had. */
static struct cs_memo *make_room(const struct cs_call *c, size_t size)
{
    struct cs_memo **place = cs_memo_of(c->thread, c), *memo = *place;
    const size_t old = memo ? memo->size : 0, total = c->thread->memo_bytes - old + size;
    if (size <= old)
        return memo;
    if (total > BUDGET_BYTES + (size_t)cs_capture.size * BUDGET_BYTES_PER_RANK ||
        !(memo = realloc(memo, size)))
        return NULL;
    c->thread->memo_bytes = total;
    memo->size = size;
    return *place = memo;
}

void cs_memo_keep(const struct cs_call *c, const struct cs_shape *shape)
{
    /* With a stack, the caller does not decide the site. */
    if (cs_capture.settings.stack > 1 || cs_capture.settings.checksums || !is_lasting(c, shape))
        return;
    const void *const arrays[] = {c->send.counts, c->send.displs, c->recv.counts, c->recv.displs};
    size_t sizes[CS_COUNT(arrays)], total = sizeof(struct cs_memo);
    for (size_t i = 0; i < CS_COUNT(arrays); i++)
        total += sizes[i] = row_size(c, shape, i);
    struct cs_memo *memo = make_room(c, total);
    if (!memo)
        return;
    memo->epoch = cs_comm_epoch;
    memo->comm = c->communicator->id;
    memo->call = *c;
    memo->call.caller = cs_caller(c);
    uint8_t *to = memo->bytes;
    for (size_t i = 0; i < CS_COUNT(arrays); i++) {
        memo->rows[i] = (struct cs_memo_row){to, sizes[i]};
        if (sizes[i])
            to = mempcpy(to, arrays[i], sizes[i]);
    }
}
