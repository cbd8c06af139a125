/* The writer's state, shared by writer.c, write_events.c and publish.c. */
#ifndef CS_OTF2_WRITER_STATE_H
#define CS_OTF2_WRITER_STATE_H

#include "formats/otf2/layout.h"
#include "formats/otf2/writer.h"

/* A description as viewers see it: a global String with its counts, and its call site. */
struct cs_readable {
    uint32_t counts, site; /* or CS_NONE */
};

/* The one-sided transfers of a location that no synchronisation has completed yet. Each window and
 * peer has a list of their ids, and each window, under the peer CS_NONE, a list of those peers. */
struct cs_transfer_link {
    uint64_t value, next; /* links are counted from 1, and 0 ends a list */
};
struct cs_open_transfers {
    struct cs_map lists; /* window << 32 | peer -> the first link */
    CS_ARRAY(struct cs_transfer_link) links;
    uint64_t unused; /* the list of links to reuse */
    uint64_t count;  /* of the ids given out */
};

struct cs_writer {
    uint32_t windows; /* see cs_writer_set_windows() */
    struct cs_team team;
    struct cs_path folder, side, stem;
    OTF2_Archive *root;  /* on rank 0, for the anchor and the global definitions */
    OTF2_Archive *local; /* for locations */
    uint64_t definitions_chunk, begun;
    OTF2_AttributeList *attributes;
    bool final; /* see cs_writer_make_final() */
    uint64_t first_time, last_time;
    struct cs_buf finished; /* the locations written */

    /* This process owns the String ids 1 + rank, 1 + rank + size, ... */
    struct cs_buf strings; /* ids and texts */
    uint32_t next_string;
    struct cs_map strings_by_hash;
    uint64_t strings_each; /* how many a location may add */

    /* The open location. */
    struct cs_location location;
    OTF2_EvtWriter *events;
    OTF2_DefWriter *definitions;
    struct cs_buf pending, scratch;
    uint32_t descriptions, pieces;
    CS_ARRAY(struct cs_readable) readable;
    uint64_t strings_left, calls;
    struct cs_open_transfers transfers;
    uint32_t last_descriptions[CS_OPS];
    bool last_flush;
    bool broken; /* libotf2 failed */
};

/* Makes `local` ready for one more location. False if libotf2 failed. */
bool cs_writer_prepare_local(struct cs_writer *w);

/* Reads the files of this process's locations back, and compares them with their seals. */
int cs_writer_verify_locations(const struct cs_writer *w, struct cs_error *err);

/* On rank 0: moves the whole archive from the side folder to its place. */
int cs_writer_publish(const struct cs_writer *w, const struct cs_defs *defs, struct cs_error *err);

/* Writes the records of a mark from CS_MARK_SYNC on, none of them before `earliest`. Returns false
 * if libotf2 failed or memory is out. */
bool cs_writer_handle_mark(struct cs_writer *w, const struct cs_call_event *event,
                           const struct cs_mark *mark, uint64_t earliest);

#endif
