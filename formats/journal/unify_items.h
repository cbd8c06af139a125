/* What the unifier's processes send each other. Private to unify.c and unify_define.c. */
#ifndef CS_JOURNAL_UNIFY_ITEMS_H
#define CS_JOURNAL_UNIFY_ITEMS_H

#include "formats/journal/unify.h"

/* Items are defined in this order: a communicator refers to the site that made it. */
enum cs_item_kind { CS_ITEM_SITE, CS_ITEM_COMM, CS_ITEM_SERIES, CS_ITEM_CLOCK, CS_ITEM_HANDLE };

struct cs_item {
    uint64_t key;
    uint32_t kind, depth;
    struct cs_cursor bytes;
};

struct cs_items {
    struct cs_item *at;
    size_t count, room;
};

/* Appends an item, and empties `bytes`. */
void cs_item_put(struct cs_buf *to, enum cs_item_kind kind, uint64_t key, uint32_t depth,
                 struct cs_buf *bytes);

/* Fills `defs` from the merged items and the processes. `results` gets the items that all must
 * learn.
 */
void cs_unifier_define(struct cs_unifier *u, const struct cs_items *items, struct cs_defs *defs,
                       struct cs_buf *results);

/* What the item of a communicator starts with: its name, and the call that made it. */
struct cs_comm_label {
    const char *name;
    uint16_t op; /* CS_OPS if that call is not known */
    uint64_t site_key;
};
struct cs_comm_label cs_comm_label_get(struct cs_cursor *in);

#endif
