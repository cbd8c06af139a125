/* Writes an OTF2 archive. The processes of a team each write their own locations, one at a time.
 * The archive is built in a side folder and appears as FOLDER/traces.otf2 only when it is whole. */
#ifndef CS_OTF2_WRITER_H
#define CS_OTF2_WRITER_H

#include "formats/model/defs.h"
#include "formats/model/event.h"
#include "formats/runtime/team.h"

struct cs_writer;

/* Collective. `locations` is how many this process will write; every rank needs its thread 0.
 * On failure all get NULL. */
struct cs_writer *cs_writer_open(const struct cs_team *team, const char *folder, uint64_t locations,
                                 struct cs_error *err);

/* For an archive that replaces its journals while the application runs. Its seals and definitions
 * are verified before it gets its name, and files that are in its way make it fail. Call it on all
 * processes. */
void cs_writer_make_final(struct cs_writer *writer);

/* Says how many of the definitions' handles are windows; the default is 0. OTF2 numbers files apart
 * from windows, so every process must call this before it writes a mark of a file. */
void cs_writer_set_windows(struct cs_writer *writer, uint32_t windows);

/* Opens a location. Its descriptions and events follow, and then cs_writer_end(). */
int cs_writer_begin(struct cs_writer *writer, uint32_t rank, uint32_t thread, struct cs_error *err);

/* Adds a description to the open location and returns its number there, counting from 0. */
uint32_t cs_writer_describe(struct cs_writer *writer, const struct cs_head *head,
                            struct cs_cursor body);

/* Takes over descriptions as a reader found them stored, which saves deflating them again. Each of
 * them must then be registered, in order; that returns its number. */
void cs_writer_adopt(struct cs_writer *writer, struct cs_cursor stored);
uint32_t cs_writer_register(struct cs_writer *writer, const struct cs_head *head,
                            struct cs_cursor body);

/* Appends an event to the open location; it fits cs_event_handler. Times must not go back. */
int cs_writer_event(void *writer, const struct cs_call_event *event, struct cs_error *err);

struct cs_interval {
    uint64_t enter, leave;
};

/* A cheaper cs_writer_event() for one or more calls of a blocking collective that returned, each of
 * which follows the last. */
int cs_writer_repeats(struct cs_writer *writer, const struct cs_collective_mark *call,
                      const struct cs_interval *times, size_t count, struct cs_error *err);

/* Closes the open location. It fails if any of its writes has failed. */
int cs_writer_end(struct cs_writer *writer, struct cs_error *err);

/* Collective, and releases the writer. If `status` is 0 on all, writes rank 0's defs. An archive
 * of the same run in the folder is replaced, and any other is moved aside. Locations, regions,
 * start and length are filled in here; if defs->date is set, it is the date of time 0. Returns the
 * agreed status. */
int cs_writer_close(struct cs_writer *writer, struct cs_defs *defs, int status,
                    struct cs_error *err);

#endif
