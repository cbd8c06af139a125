/* Plays a thread's journal back as events. */
#ifndef CS_JOURNAL_REPLAY_H
#define CS_JOURNAL_REPLAY_H

#include "formats/base/map.h"
#include "formats/base/ranges.h"
#include "formats/journal/clocks.h"
#include "formats/otf2/writer.h"

/* What a process's number for a window or a file stands for. Both are CS_NONE if it is unknown. */
struct cs_replay_handle {
    uint32_t index, comm;
};

struct cs_replay {
    /* What the process's own numbers for communicators and sites stand for. A communicator that is
     * CS_NONE is unknown, and its calls become plain events. */
    const uint32_t *comms, *sites;
    const struct cs_replay_handle *handles;
    uint32_t comm_count, site_count, handle_count;
    struct cs_clock_line clock;

    /* Optional: the calls of a series that all members recorded. The others are marked plain. */
    const struct cs_ranges *(*whole_calls)(void *data, const struct cs_head *head);

    /* Descriptions and events go to the writer's open location, or else events to the handler. */
    struct cs_writer *writer;
    cs_event_handler *handler;
    void *data;
};

/* Plays one thread of a rank. It stops without an error where the journal is cut short or damaged;
 * damage also sets *damaged. It fails if the journal cannot be opened, memory is out, or the writer
 * or handler fails. */
int cs_replay_thread(const struct cs_replay *replay, struct cs_journals *journals, uint32_t rank,
                     uint32_t thread, bool *damaged, struct cs_error *err);

#endif
