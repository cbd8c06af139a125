/* Stores point-to-point messages and one-sided transfers in the index. It holds one page at a time,
 * so its memory depends neither on the length of the run nor on the number of ranks. */
#ifndef CS_MESSAGE_WRITER_H
#define CS_MESSAGE_WRITER_H

#include "analyzer/replay/message.h"
#include "formats/index/store.h"
#include "formats/model/event.h"
#include "formats/runtime/team.h"

/* Each process has one. */
struct cs_message_writer {
    /* private */
    const struct cs_defs *defs;
    struct cs_part_writer *part;
    uint32_t part_number;
    struct cs_buf entries; /* of the pages that have been written */

    /* These hold the page at hand. */
    struct cs_message_page page;
    CS_ARRAY(struct cs_message_group) groups;
    struct cs_map by_hash;
    struct cs_buf records;
    uint64_t last_sent;
};

/* Returns a writer that borrows the definitions and the part, which must be open by the first
 * message. Release it with cs_message_writer_free(). */
struct cs_message_writer cs_message_writer_create(const struct cs_defs *defs,
                                                  struct cs_part_writer *part,
                                                  uint32_t part_number);
void cs_message_writer_free(struct cs_message_writer *writer);

/* Returns the sink through which the replay gives messages to the writer. */
struct cs_message_sink cs_message_writer_sink(struct cs_message_writer *writer);

/* Adds the transfer of a mark that cs_mark_has_transfer(). `rank` made the call at time `start`. */
void cs_message_writer_add_transfer(struct cs_message_writer *writer, uint32_t rank,
                                    struct cs_message_call call, uint64_t start,
                                    const struct cs_mark *mark);

/* Collective. Writes the last page, and lists the pages of all processes in the head of process 0.
 * It fails on all alike. */
int cs_message_writer_finish(struct cs_message_writer *writer, const struct cs_team *team,
                             struct cs_index_head *head, struct cs_error *err);

#endif
