/* The result of merging chunks, which merge/ fills and report/ spells. */
#ifndef CS_MERGED_H
#define CS_MERGED_H

#include "formats/base/file.h"
#include "formats/base/ranges.h"
#include "formats/model/defs.h"

struct cs_merged_chunk {
    const char *name;        /* as the user gave it */
    struct cs_ranges window; /* the call numbers that it recorded */
    struct cs_ranges taken;  /* those of them that the merged trace has from it */
    bool complete;
};

/* It owns only chunks.at, and borrows the rest from the merge. */
struct cs_merge_result {
    struct cs_path folder;
    const struct cs_defs *defs;              /* of the merged trace */
    CS_ARRAY(struct cs_merged_chunk) chunks; /* the most trusted first */
    struct cs_ranges calls;                  /* the call numbers that some chunk has */
    struct cs_ranges overlaps, gaps;         /* those that several have, and that none has */
    bool arguments_differ, hosts_differ;
};

#endif
