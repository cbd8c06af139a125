/* Reads an OTF2 archive, ours or another tool's, one location at a time. Everything is validated
 * on the way: files against their seals, references, nesting, time order and event counts. */
#ifndef CS_OTF2_READER_H
#define CS_OTF2_READER_H

#include "formats/model/defs.h"
#include "formats/model/event.h"
#include "formats/runtime/team.h"

struct cs_reader;

struct cs_description {
    struct cs_head head;
    struct cs_cursor body;
    uint32_t series; /* the location's series are numbered densely; CS_NONE for no collective */
};

/* The descriptions of one location. Valid until the next is opened. */
struct cs_descriptions {
    struct cs_description *at;
    size_t count, room;
    struct cs_buf stored; /* for cs_writer_adopt(), after cs_reader_keep_stored() */
};

/* Returns the call site of one of the location's events, or CS_NONE. */
static inline uint32_t cs_event_site(const struct cs_descriptions *descriptions,
                                     const struct cs_call_event *event)
{
    return event->description == CS_NONE ? event->caller
                                         : descriptions->at[event->description].head.site;
}

/* Collective. Rank 0 reads the definitions, and all get them in `defs`, which must be empty and
 * outlive the reader. Other tools' archives often have wrong event counts and unclosed regions:
 * only `strict` refuses those. On failure all get NULL. A reader is for one thread at a time. */
struct cs_reader *cs_reader_open(const struct cs_team *team, const char *anchor, bool strict,
                                 struct cs_defs *defs, struct cs_error *err);

/* Accepts NULL. */
void cs_reader_close(struct cs_reader *reader);

/* Makes the reader also keep the descriptions in their stored form, in cs_descriptions.stored. */
void cs_reader_keep_stored(struct cs_reader *reader);

/* Opens one of defs->locations, and returns its descriptions, which the reader owns. Returns NULL
 * on failure. Not collective. */
const struct cs_descriptions *
cs_reader_begin(struct cs_reader *reader, const struct cs_location *location, struct cs_error *err);

/* Hands the open location's events to `handler`, and closes it. */
int cs_reader_events(struct cs_reader *reader, cs_event_handler *handler, void *data,
                     struct cs_error *err);

/* How many events of the open location have been read. */
uint64_t cs_reader_position(const struct cs_reader *reader);

/* Sets *stamp to a number that changes whenever the archive is written anew, or one of its files is
 * touched. It fails if the anchor cannot be read. */
int cs_archive_stamp(const char *anchor, uint64_t *stamp, struct cs_error *err);

/* An address in the module that holds libotf2, for dladdr(). */
const void *cs_otf2_address(void);

/* The libotf2 version that this program was built with. */
extern const char cs_otf2_version[];

#endif
