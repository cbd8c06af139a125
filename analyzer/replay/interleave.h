/* Puts the events of a rank's threads, which are read one thread after the other, into the order
 * of their entries. They wait in a spool meanwhile. */
#ifndef CS_INTERLEAVE_H
#define CS_INTERLEAVE_H

#include "formats/index/spool.h"
#include "formats/model/event.h"

/* Start it as {.spool.folder = ...}. */
struct cs_interleaver {
    struct cs_spool spool;
    CS_ARRAY(uint64_t) starts; /* of each thread's events in the spool */
};

void cs_interleaver_begin_thread(struct cs_interleaver *interleaver);
int cs_interleaver_add(struct cs_interleaver *interleaver, const struct cs_call_event *event,
                       struct cs_error *err);

typedef int cs_thread_event_handler(void *data, uint32_t thread, const struct cs_call_event *event,
                                    struct cs_error *err);

/* Hands out all events, and stops if the handler returns -1. It can be called again. */
int cs_interleaver_run(struct cs_interleaver *interleaver, cs_thread_event_handler *handler,
                       void *data, struct cs_error *err);

/* Releases the memory, and leaves it ready for another rank. */
void cs_interleaver_clear(struct cs_interleaver *interleaver);

#endif
