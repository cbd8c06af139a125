/* The chunks to merge, their joined definitions, and the plan of what is taken from which. */
#ifndef CS_MERGE_CHUNKS_H
#define CS_MERGE_CHUNKS_H

#include "formats/base/file.h"
#include "formats/base/ranges.h"
#include "formats/otf2/reader.h"

struct cs_chunk {
    const char *name; /* as the user gave it */
    struct cs_path anchor;
    struct cs_defs defs;
    int hold; /* keeps `recover` from replacing it */
    struct cs_reader *reader;
    uint32_t *comms, *sites; /* their numbers in the joined definitions */
    struct cs_ranges window; /* the call numbers that it recorded */
    struct cs_ranges owned;  /* those of them that are taken from it */
    uint64_t events;
    bool complete;
};

/* One reading of a chunk. The passes follow each other in time, and their call numbers rise. */
struct cs_merge_pass {
    const struct cs_chunk *chunk;
    struct cs_range numbers; /* the chunk's calls among these are taken */
    uint64_t shift;          /* added to the chunk's times, modulo 2^64 */
    bool partial;            /* the chunk's window has other numbers too */
    bool others;             /* it also gives the calls that are no collective */
};

/* A zeroed one is empty. */
struct cs_merge {
    CS_ARRAY(struct cs_chunk *) chunks; /* the most trusted first */
    CS_ARRAY(struct cs_merge_pass) passes;
    struct cs_defs defs; /* borrows strings from the chunks */
    struct cs_ranges calls, overlaps, gaps;
    bool imported; /* all chunks were made by `import`, and cs_merge_plan() is not for them */
    bool arguments_differ, hosts_differ;
};

/* Collective. Opens the traces, and fails if one is no chunk. The caller frees the merge, also
 * after a failure. */
int cs_merge_open(struct cs_merge *merge, const struct cs_team *team, const char *const *names,
                  size_t count, struct cs_error *err);
void cs_merge_free(struct cs_merge *merge);

/* Gives each call number to one chunk. The result does not depend on the order of the chunks. */
int cs_merge_plan(struct cs_merge *merge, struct cs_error *err);

/* Fills merge->defs, after cs_merge_plan(). Fails if the chunks are not of one program. */
int cs_merge_unite(struct cs_merge *merge, struct cs_error *err);

/* Some consecutive ones of a trace's locations. CS_EACH works on it. */
struct cs_locations {
    const struct cs_location *at;
    size_t count;
};

/* Returns the locations of one rank in a chunk. */
struct cs_locations cs_chunk_threads(const struct cs_chunk *chunk, uint32_t rank);

/* Fails if a rank's calls in the overlaps differ between chunks, or one would be lost. */
int cs_merge_compare(const struct cs_merge *merge, uint32_t rank, struct cs_error *err);

/* Collective. Writes the archive; `own` is this process's share of merge->defs.locations. */
int cs_merge_write(struct cs_merge *merge, const struct cs_team *team, struct cs_locations own,
                   const char *folder, struct cs_error *err);

#endif
