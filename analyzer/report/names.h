/* How reports spell patterns, communicators, sets of ranks and counts. */
#ifndef CS_NAMES_H
#define CS_NAMES_H

#include "analyzer/analysis/call_set.h"
#include "analyzer/collective/ids.h"
#include "analyzer/report/out.h"
#include "formats/base/ranges.h"

/* "p3fa91b02". A pattern has the same id in every trace. */
struct cs_name cs_pattern_id(uint64_t pattern);

/* "N->M (banded)" */
struct cs_name cs_class_text(uint64_t class, uint64_t label);

/* The id, with the name that the program gave it. */
struct cs_name cs_comm_text(const struct cs_defs *defs, uint64_t comm);

/* "MPI_Comm_split of world at setup (grid.c:12)", or "" if the trace does not say. */
struct cs_name cs_comm_origin_text(const struct cs_defs *defs, uint64_t comm);

/* Whether the frame, which may be NULL, is known only by its offset. */
static inline bool cs_frame_is_bare(const struct cs_frame *frame)
{
    return frame && !*frame->function && *frame->module;
}

/* Tells people how to get the name of a frame for which cs_frame_is_bare(). Accepts NULL. */
void cs_bare_frame_note(struct cs_out *out, const struct cs_frame *frame);

/* Writes a sorted set as ranges, cut short if there are many. */
struct cs_name cs_ranges_text(const struct cs_ranges *set);

/* "Rank 3" and `one`, or "Ranks 0-3" and `several`: the start of a sentence. */
struct cs_name cs_ranks_phrase(const struct cs_ranges *set, const char *one, const char *several);

/* "1 rank", "1,024 ranks". The noun must take a plain s. */
struct cs_name cs_counted(uint64_t count, const char *noun);

/* The communicator's world ranks, as cs_ranges_text() writes them. */
struct cs_name cs_comm_ranks_text(const struct cs_defs *defs, uint64_t comm);

/* Appends "world:alltoallv:0-499 c1f2e3d4c:alltoallv:7", with at most `most` series and ranges
 * each. If `defs` is NULL, it appends only the ranges. */
void cs_call_set_print(const struct cs_call_set *set, const struct cs_defs *defs, size_t most,
                       struct cs_buf *text);

#endif
