/* The reader's state, shared by the files of this folder that read. */
#ifndef CS_OTF2_READER_STATE_H
#define CS_OTF2_READER_STATE_H

#include "formats/base/clock.h"
#include "formats/otf2/layout.h"
#include "formats/otf2/reader.h"

/* A mark that starts, completes or is a collective, on one of a rank's several threads. */
struct cs_surveyed {
    uint64_t time, request, number;
    uint64_t series; /* its key, or UINT64_MAX for a start that nothing completes */
    uint8_t kind;
};

struct cs_surveyed_thread {
    size_t first_mark, end_mark;
    bool idle; /* it has no events */
};

/* What a first reading has found on the threads of one rank of a foreign archive. */
struct cs_survey {
    const struct cs_location *first; /* the rank's first thread */
    size_t threads;
    size_t numbered; /* of the open location's marks */
    bool running;
    CS_ARRAY(struct cs_surveyed) marks;
    CS_ARRAY(struct cs_surveyed_thread) by_thread;
};

/* What a probe has matched, as its record names it. */
struct cs_probe {
    uint32_t peer, comm, tag;
};

struct cs_reader {
    const struct cs_defs *defs;
    struct cs_path anchor, stem;
    uint64_t opened; /* locations */
    bool strict, keeps_stored;
    OTF2_Reader *otf2;
    OTF2_DefReaderCallbacks *def_callbacks;
    OTF2_EvtReaderCallbacks *evt_callbacks;
    struct cs_map regions_by_ref, comms_by_ref, tables[CS_TABLES];

    /* The open location's rank, in a foreign archive. */
    struct cs_survey survey;
    struct cs_map probes_by_message, messages_by_request;
    CS_ARRAY(struct cs_probe) probes;

    /* The open location. */
    const struct cs_location *location;
    struct cs_buf inflated;
    uint32_t pieces;
    struct cs_descriptions descriptions;
    struct cs_map series_by_key;
    CS_ARRAY(uint64_t) next_numbers; /* by series */

    /* The events being read. */
    cs_event_handler *handler;
    void *data;
    struct cs_error *err;
    bool stopped; /* err is set */
    uint64_t time, position;
    uint64_t begin_time; /* of the last collective */
    uint64_t shift;      /* added to the times of a foreign location */
    CS_ARRAY(uint32_t) stack;
    size_t call_depth;                  /* of the MPI call that is open, or 0 */
    bool begun;                         /* a collective has begun and not ended */
    uint32_t last_descriptions[CS_OPS]; /* hold for a call that has none */
    struct cs_call_event event;
    CS_ARRAY(struct cs_mark) marks;
};

/* The dense number of a series on the open location; CS_NONE when memory is out. */
uint32_t cs_reader_series(struct cs_reader *reader, const struct cs_head *head);

void cs_reader_set_callbacks(OTF2_EvtReaderCallbacks *callbacks);

/* The parameters with which every event callback of libotf2 starts. */
#define EVENT                                                                                      \
    CS_UNUSED OTF2_LocationRef location, OTF2_TimeStamp time, uint64_t position, void *data,       \
        CS_UNUSED OTF2_AttributeList *attributes

/* These set the callbacks for the records of messages, and of windows and files. */
void cs_reader_set_message_callbacks(OTF2_EvtReaderCallbacks *callbacks);
void cs_reader_set_handle_callbacks(OTF2_EvtReaderCallbacks *callbacks);

/* Sets the error for the record at `position`, and returns the code that stops libotf2. */
CS_PRINTF(3, 4)
__attribute__((cold)) OTF2_CallbackCode cs_reader_fault(struct cs_reader *reader, uint64_t position,
                                                        const char *format, ...);

/* A flaw that other tools' archives are forgiven, unless they are being checked. */
#define CS_FLAW(r, ...) ((r)->strict ? cs_reader_fault(r, __VA_ARGS__) : OTF2_CALLBACK_SUCCESS)

/* Moves r->time on to the event's. False after a fault. */
static inline bool cs_reader_advance(struct cs_reader *r, uint64_t position, uint64_t time)
{
    const struct cs_defs *defs = r->defs;
    if (CS_UNLIKELY(defs->ticks_per_second != CS_SECOND))
        time = cs_ticks_to_ns(time, defs->ticks_per_second);
    time += r->shift;
    if (CS_UNLIKELY(time < r->time))
        return !CS_FLAW(r, position, "time goes back");
    r->time = time;
    /* The slack is for rounding a foreign clock to ns. */
    return CS_LIKELY(time - defs->start <= defs->length + defs->foreign) ||
           !CS_FLAW(r, position, "its time is outside the range that the definitions state");
}

/* Returns the index of the communicator that a record names, or CS_NONE. */
uint32_t cs_reader_comm(const struct cs_reader *reader, uint32_t ref);

/* Returns the rank in the communicator, or in its remote group, of the peer or root that a record
 * names, or CS_NONE if a group with GLOBAL_MEMBERS lacks it. */
uint32_t cs_reader_member(const struct cs_reader *reader, uint32_t index, uint32_t named);

/* Adds a mark that has nothing but a request yet to the open call. Returns NULL after a fault. */
struct cs_mark *cs_reader_mark(struct cs_reader *reader, uint64_t position, uint64_t time,
                               uint8_t kind, uint64_t request);

/* Numbers a new mark, and ends the event if one was made up for it. NULL stands for a fault. */
OTF2_CallbackCode cs_reader_finish_mark(struct cs_reader *reader, uint64_t position,
                                        struct cs_mark *mark);

/* Does both, for a mark that has nothing but a request. */
OTF2_CallbackCode cs_reader_request(struct cs_reader *reader, uint64_t position, uint64_t time,
                                    uint8_t kind, uint64_t request);

/* Adds the mark for a CS_PARAMETER_PROBED record. */
OTF2_CallbackCode cs_reader_probed(struct cs_reader *reader, uint64_t position, uint64_t time,
                                   const OTF2_AttributeList *attributes, uint64_t bytes);

/* Adds the mark for a CS_PARAMETER_SYNC record. */
OTF2_CallbackCode cs_reader_sync(struct cs_reader *reader, uint64_t position, uint64_t time,
                                 const OTF2_AttributeList *attributes, uint64_t number);

/* Makes the next location open in a new handle: libotf2 takes a location's definitions only once.
 */
static inline void cs_reader_rewind(struct cs_reader *reader)
{
    reader->opened = UINT64_MAX;
}

/* Before a foreign location is opened: if its rank is a new one and has several threads, reads
 * them once to put their collectives in the order of time. */
int cs_survey_threads(struct cs_reader *reader, const struct cs_location *location,
                      struct cs_error *err);

/* Gives a mark of the open location the number that the survey has found, if there is one. */
void cs_survey_number(struct cs_reader *reader, struct cs_mark *mark);

/* Whether the survey has found no event on the open location. */
bool cs_survey_is_idle(const struct cs_reader *reader);

/* Finds the members of foreign intercommunicators whose definitions leave a side open. */
int cs_survey_intercomms(struct cs_reader *reader, struct cs_defs *defs, struct cs_error *err);

/* Gives the ranks of a foreign archive clock offsets, if they need them. */
void cs_reader_align(struct cs_reader *reader, struct cs_defs *defs);

/* Ends the events of a location, of which libotf2 has read `events`. */
int cs_reader_finish(struct cs_reader *reader, uint64_t events);

#endif
