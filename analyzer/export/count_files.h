/* Gathers the calls of one collective into collective_profiler's count files. Their rows wait in a
 * temporary file, so that only one matrix is in memory. */
#ifndef CS_EXPORT_COUNT_FILES_H
#define CS_EXPORT_COUNT_FILES_H

#include "analyzer/collective/matrix.h"
#include "formats/base/ranges.h"
#include "formats/index/spool.h"

#include <stdio.h>

/* The calls of one lead that have the same counts. */
struct cs_count_block {
    uint32_t lead, size;
    uint64_t type_sizes[2];
    uint64_t bounds[3]; /* in the spool: of the send rows, the receive rows, and the end */
    struct cs_ranges ids;
};

/* Start it zeroed but for `spool.folder`, which gets the files, and `op`, a position in
 * cs_profiler_ops. */
struct cs_count_files {
    struct cs_spool spool; /* of the rows */
    uint32_t op;
    CS_ARRAY(struct cs_count_block) blocks;

    /* private */
    struct cs_map by_hash;
    struct cs_buf text;
};

/* Sets *block to the one that has this matrix. The caller adds the ids of its calls there. */
int cs_count_files_add(struct cs_count_files *files, const struct cs_matrix *matrix, size_t *block,
                       struct cs_error *err);

/* Adds to *bytes the length of the rows that this matrix would have in both files. */
int cs_count_files_size(uint32_t op, const struct cs_matrix *matrix, uint64_t *bytes,
                        struct cs_error *err);

/* Writes the files if `status` is 0, and releases all. Returns the final status. */
int cs_count_files_close(struct cs_count_files *files, int status, struct cs_error *err);

#endif
