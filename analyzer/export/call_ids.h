/* collective_profiler's call ids: how many calls of the collective, on any communicator, the
 * communicator's first member had entered before. That member is the lead. The index has the
 * calls by communicator, so those of each lead are sorted by time to count them. */
#ifndef CS_EXPORT_CALL_IDS_H
#define CS_EXPORT_CALL_IDS_H

#include "analyzer/query/index.h"

struct cs_call_id {
    uint32_t comm;
    uint64_t number, id;
};

/* A zeroed one is empty; free(at) releases it. */
struct cs_call_ids {
    struct cs_call_id *at;
    size_t count, room;
};

/* Finds the ids of all calls of one collective that their lead recorded. The caller frees ids->at,
 * also after a failure. */
int cs_call_ids_find(struct cs_index *index, enum cs_op op, struct cs_call_ids *ids,
                     struct cs_error *err);

/* Returns NULL for a call that has none. */
const struct cs_call_id *cs_call_id_of(const struct cs_call_ids *ids, uint64_t comm,
                                       uint64_t number);

#endif
