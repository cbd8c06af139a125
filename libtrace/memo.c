#include "libtrace/memo.h"

static bool is_lasting(const struct cs_call *c, const struct cs_shape *shape)
{
    for (size_t d = 0; d < 2; d++) {
        const struct cs_buffer *buffer = shape->places[d].buffer;
        if (shape->sides[d].blocks &&
            (buffer->types || !cs_type_is_cached(c->thread, buffer->type)))
            return false;
    }
    return cs_op_has_matrix(c->op) || c->op == CS_OP_barrier || c->op == CS_OP_ibarrier ||
           cs_reduction_is_common(c->reduction);
}

void cs_memo_keep(const struct cs_call *c, const struct cs_shape *shape, uint32_t slot)
{
    struct cs_memo *memo = cs_memo_of(c);
    const void *const arrays[] = {c->send.counts, c->send.displs, c->recv.counts, c->recv.displs};
    size_t sizes[CS_MEMO_ARRAYS] = {0};
    if (!is_lasting(c, shape))
        return;
    /* Only arrays that the shape uses may be read, now and when comparing. */
    for (size_t i = 0; i < CS_MEMO_ARRAYS; i++) {
        const struct cs_side *side = &shape->sides[i / 2];
        const struct cs_series *series = i % 2 ? &side->displs : &side->counts;
        const struct cs_buffer *own = i / 2 == CS_SEND ? &c->send : &c->recv;
        const bool in_turn = shape->places[i / 2].buffer == own || !cs_op_has_matrix(c->op);
        if (side->blocks && in_turn && series->array)
            sizes[i] = (size_t)side->blocks * series->width;
        if (sizes[i] > sizeof memo->arrays[i])
            return;
    }
    for (size_t i = 0; i < CS_MEMO_ARRAYS; i++) {
        memo->words[i] = (uint8_t)(sizes[i] / sizeof(uint32_t));
        if (sizes[i])
            memcpy(memo->arrays[i], arrays[i], sizes[i]);
    }
    cs_memo_key(c, memo->key);
    memo->slot = slot;
}
