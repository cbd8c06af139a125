/* How calls, patterns, communicators and call sites are named. */
#ifndef CS_NAMES_H
#define CS_NAMES_H

#include "formats/base/ranges.h"
#include "formats/index/records.h"

struct cs_name {
    char text[256];
};

/* "world:alltoallv". The second and later persistent requests of an operation have ".1", ".2". */
struct cs_name cs_series_id(const struct cs_defs *defs, uint64_t comm, uint64_t op,
                            uint64_t instance);

/* "world:alltoallv:7" */
struct cs_name cs_call_id(const struct cs_defs *defs, const struct cs_page_entry *page,
                          uint64_t number);

/* The same for a pattern in every trace. */
struct cs_name cs_pattern_id(uint64_t pattern);

/* "N->M (banded)" */
struct cs_name cs_class_text(uint64_t class, uint64_t label);

/* The id, with the name that the program gave it. */
struct cs_name cs_comm_text(const struct cs_defs *defs, uint64_t comm);

/* "solve (cg.c:41)", or "solve", or "app+0x1f2e". */
struct cs_name cs_frame_text(const struct cs_frame *frame);

/* The innermost frame; in a foreign archive, the enclosing region. "unknown" for CS_NONE. */
struct cs_name cs_site_text(const struct cs_defs *defs, uint32_t site);

/* Sorts the set, and writes it as ranges, cut short if there are many. */
struct cs_name cs_ranges_text(struct cs_ranges *set);

/* "Rank 3" and `one`, or "Ranks 0-3" and `several`: the start of a sentence. Sorts the set. */
struct cs_name cs_ranks_phrase(struct cs_ranges *set, const char *one, const char *several);

/* "1 rank", "1,024 ranks". The noun must take a plain s. */
struct cs_name cs_counted(uint64_t count, const char *noun);

/* The communicator's world ranks, as cs_ranges_text() writes them. */
struct cs_name cs_comm_ranks_text(const struct cs_defs *defs, uint64_t comm);

#endif
