#include "analyzer/indexer/orders.h"

#include "analyzer/base/xalloc.h"

/* The lowest rank, and the lowest whose order differs from that one's. */
struct cs_order_witnesses {
    uint64_t hashes[2];
    uint32_t ranks[2], count;
};

static void set_witness(struct cs_order_witnesses *w, uint32_t which, uint64_t hash, uint64_t rank)
{
    w->hashes[which] = hash;
    w->ranks[which] = (uint32_t)rank;
    w->count = CS_MAX(w->count, which + 1);
}

void cs_orders_add(struct cs_orders *orders, const struct cs_order *order)
{
    if (!orders->by_comm)
        orders->by_comm = CS_NEW(struct cs_order_witnesses, orders->defs->comms.count);
    struct cs_order_witnesses *w = &orders->by_comm[order->comm];
    const bool differs = w->count && w->hashes[0] != order->hash;
    if (!w->count || order->rank < w->ranks[0]) {
        if (differs)
            set_witness(w, 1, w->hashes[0], w->ranks[0]);
        set_witness(w, 0, order->hash, order->rank);
    } else if (differs && (w->count == 1 || order->rank < w->ranks[1])) {
        set_witness(w, 1, order->hash, order->rank);
    }
}

void cs_orders_put(struct cs_buf *bytes, const struct cs_orders *orders)
{
    for (size_t comm = 0; orders->by_comm && comm < orders->defs->comms.count; comm++) {
        const struct cs_order_witnesses *w = &orders->by_comm[comm];
        for (uint32_t i = 0; i < w->count; i++)
            cs_put_numbers(bytes, &(struct cs_order){comm, w->hashes[i], w->ranks[i]},
                           sizeof(struct cs_order));
    }
}

void cs_orders_get(struct cs_cursor in, struct cs_orders *orders)
{
    for (struct cs_order order; cs_left(&in);) {
        cs_get_numbers(&in, &order, sizeof order);
        cs_orders_add(orders, &order);
    }
}

void cs_orders_report(const struct cs_orders *orders, struct cs_buf *flaws)
{
    for (size_t comm = 0; orders->by_comm && comm < orders->defs->comms.count; comm++) {
        const struct cs_order_witnesses *w = &orders->by_comm[comm];
        if (w->count < 2)
            continue;
        cs_buf_printf(flaws,
                      "on communicator %s, ranks %" PRIu32 " and %" PRIu32
                      " do not make the same collectives in the same order",
                      orders->defs->comms.at[comm].id, w->ranks[0], w->ranks[1]);
        cs_put_text(flaws, "");
    }
}
