/* Finds the communicators whose members made their blocking collectives in different orders. What
 * it finds does not depend on the order in which the ranks are added, or on who adds them. */
#ifndef CS_ORDERS_H
#define CS_ORDERS_H

#include "formats/model/defs.h"

/* A hash of the operations that one rank has called on one communicator, in their order. */
struct cs_order {
    uint64_t comm, hash, rank;
};

/* Start it as {.defs = ...}; free(by_comm) releases it. */
struct cs_orders {
    const struct cs_defs *defs;
    struct cs_order_witnesses *by_comm;
};

void cs_orders_add(struct cs_orders *orders, const struct cs_order *order);

/* Appends as much as cs_orders_get() needs to add them to another process's. */
void cs_orders_put(struct cs_buf *bytes, const struct cs_orders *orders);
void cs_orders_get(struct cs_cursor in, struct cs_orders *orders);

/* Appends a sentence, with its NUL, for each communicator on which two orders differ. */
void cs_orders_report(const struct cs_orders *orders, struct cs_buf *flaws);

#endif
