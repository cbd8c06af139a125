/* The reader's state, shared by reader.c and read_events.c. */
#ifndef CS_OTF2_READER_STATE_H
#define CS_OTF2_READER_STATE_H

#include "formats/otf2/layout.h"
#include "formats/otf2/reader.h"

struct cs_reader {
    const struct cs_defs *defs;
    struct cs_path anchor, stem;
    uint64_t opened; /* locations */
    bool strict, keeps_stored;
    OTF2_Reader *otf2;
    OTF2_DefReaderCallbacks *def_callbacks;
    OTF2_EvtReaderCallbacks *evt_callbacks;
    struct cs_map regions_by_ref, comms_by_ref;

    /* The open location. */
    const struct cs_location *location;
    struct cs_buf inflated;
    uint32_t pieces;
    struct cs_descriptions descriptions;
    struct cs_map series_by_key;
    CS_ARRAY(uint64_t) next_numbers; /* by series */

    /* The events being read. */
    cs_visitor *visitor;
    void *data;
    struct cs_error *err;
    bool stopped; /* err is set */
    uint64_t time, position;
    uint64_t shift; /* added to the times of a foreign location */
    CS_ARRAY(uint32_t) stack;
    size_t call_depth;                  /* of the MPI call that is open, or 0 */
    bool begun;                         /* a collective has begun and not ended */
    uint32_t last_descriptions[CS_OPS]; /* hold for a call that has none */
    struct cs_visit visit;
    CS_ARRAY(struct cs_mark) marks;
};

/* The dense number of a series on the open location; CS_NONE when memory is out. */
uint32_t cs_reader_series(struct cs_reader *reader, const struct cs_head *head);

void cs_reader_set_callbacks(OTF2_EvtReaderCallbacks *callbacks);

/* Gives the ranks of a foreign archive clock offsets, if they need them. */
void cs_reader_align(struct cs_reader *reader, struct cs_defs *defs);

/* Ends the events of a location, of which libotf2 has read `events`. */
int cs_reader_finish(struct cs_reader *reader, uint64_t events);

#endif
