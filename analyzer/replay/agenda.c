#include "analyzer/replay/agenda.h"

struct cs_parking {
    uint64_t time;
    uint32_t thread; /* CS_NONE once it is over */
    uint32_t next;   /* on the same key */
};

void cs_agenda_free(struct cs_agenda *agenda)
{
    free(agenda->due.at);
    free(agenda->parkings.at);
    free(agenda->by_time.at);
    cs_map_free(&agenda->by_key);
}

void cs_agenda_park(struct cs_agenda *agenda, uint32_t thread, uint64_t time, uint64_t key)
{
    if (!agenda->parked++) {
        agenda->parkings.count = agenda->by_time.count = 0;
        cs_map_clear(&agenda->by_key);
    }
    uint64_t *first = cs_xalloc(cs_map_at(&agenda->by_key, key, CS_NONE));
    CS_ADD(agenda->parkings, (struct cs_parking){time, thread, (uint32_t)*first});
    *first = agenda->parkings.count - 1;
    cs_heap_push(&agenda->by_time, time, *first);
}

static uint32_t end_parking(struct cs_agenda *agenda, struct cs_parking *parking)
{
    const uint32_t thread = parking->thread;
    parking->thread = CS_NONE;
    agenda->parked--;
    return thread;
}

void cs_agenda_post(struct cs_agenda *agenda, uint64_t key)
{
    const uint64_t *first = cs_map_find(&agenda->by_key, key);
    if (!first)
        return;
    for (uint32_t i = (uint32_t)*first; i != CS_NONE; i = agenda->parkings.at[i].next) {
        struct cs_parking *parking = &agenda->parkings.at[i];
        if (parking->thread != CS_NONE)
            cs_heap_push(&agenda->due, parking->time, end_parking(agenda, parking));
    }
    cs_map_remove(&agenda->by_key, first);
}

uint32_t cs_agenda_release(struct cs_agenda *agenda)
{
    for (;;) {
        struct cs_parking *parking = &agenda->parkings.at[cs_heap_pop(&agenda->by_time).value];
        if (parking->thread != CS_NONE)
            return end_parking(agenda, parking);
    }
}
