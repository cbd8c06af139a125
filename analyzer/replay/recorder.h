/* Turns the events of ranks into the scripts that the replay runs. Each process records the ranks
 * that it reads. No function here is collective. */
#ifndef CS_RECORDER_H
#define CS_RECORDER_H

#include "formats/index/spool.h"
#include "formats/otf2/reader.h"

/* What one process has recorded. Start it as {.spool.folder = ...}. */
struct cs_recording {
    struct cs_spool spool;   /* the scripts and tallies */
    struct cs_buf directory; /* where each rank's are, and its activities */
};

void cs_recording_free(struct cs_recording *recording);

struct cs_recorder;

/* `defs` and `recording` must outlive the recorder. */
struct cs_recorder *cs_recorder_create(const struct cs_defs *defs, struct cs_recording *recording);
void cs_recorder_free(struct cs_recorder *recorder);

/* For each rank, call these in this order, and the middle two for each of its `threads` locations.
 * They fail only if the spool cannot be written. */
void cs_recorder_begin_rank(struct cs_recorder *recorder, uint32_t rank, uint32_t threads);
void cs_recorder_begin_thread(struct cs_recorder *recorder,
                              const struct cs_descriptions *descriptions);
int cs_recorder_add(struct cs_recorder *recorder, const struct cs_call_event *event,
                    struct cs_error *err);
int cs_recorder_end_rank(struct cs_recorder *recorder, struct cs_error *err);

#endif
