/* The order in which the sweep leaves the threads' calls: by time, except that a call which needs
 * an entry that has not come yet can be parked until it does. */
#ifndef CS_AGENDA_H
#define CS_AGENDA_H

#include "analyzer/replay/heap.h"
#include "formats/base/map.h"

/* A zeroed one is empty. */
struct cs_agenda {
    struct cs_heap due; /* threads by time */
    size_t parked;      /* how many threads are */

    /* private */
    CS_ARRAY(struct cs_parking) parkings;
    struct cs_heap by_time; /* of `parkings`, also those that are over */
    struct cs_map by_key;   /* the first of a list in `parkings` */
};

void cs_agenda_free(struct cs_agenda *agenda);

/* Keeps the thread until `key` is posted, and then makes it due at `time`. */
void cs_agenda_park(struct cs_agenda *agenda, uint32_t thread, uint64_t time, uint64_t key);

/* Makes the threads due that are parked on `key`. It need not be called while none is parked. */
void cs_agenda_post(struct cs_agenda *agenda, uint64_t key);

/* Takes the earliest parked thread, for when none is due: they wait for each other in a cycle, or
 * for something that was not recorded. One must be parked. */
uint32_t cs_agenda_release(struct cs_agenda *agenda);

#endif
