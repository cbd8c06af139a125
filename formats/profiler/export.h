/* Writes the text of collective_profiler's count, timing and location files. */
#ifndef CS_PROFILER_EXPORT_H
#define CS_PROFILER_EXPORT_H

#include "formats/base/ranges.h"
#include "formats/model/defs.h"
#include "formats/model/description.h"
#include "formats/profiler/files.h"

/* Appends the rows of one matrix, from each member's body, with equal rows merged. The files have
 * one datatype size for all ranks: *type_size becomes the greatest that divides each rank's, so
 * that the bytes stay true. False if a body is malformed, or memory is out. */
bool cs_profiler_put_rows(struct cs_buf *text, uint32_t op, enum cs_direction direction,
                          const struct cs_cursor *bodies, uint32_t size, uint64_t *type_size);

/* Adds to *bytes what that would append, in time that grows with the runs of equal counts. */
bool cs_profiler_size_rows(uint64_t *bytes, uint32_t op, enum cs_direction direction,
                           const struct cs_cursor *bodies, uint32_t size);

struct cs_profiler_block {
    uint32_t op, size;
    uint64_t type_size;
    uint64_t first_id, file_calls; /* where recording began, and the calls of all blocks */
    const struct cs_ranges *ids;
    struct cs_cursor rows;
};
void cs_profiler_put_block(struct cs_buf *text, const struct cs_profiler_block *block);

/* Appends the first lines of a timing file. */
void cs_profiler_put_version(struct cs_buf *text);
void cs_profiler_put_times(struct cs_buf *text, uint64_t id, const uint64_t *ns, uint32_t size);

/* Whether the trace knows the communicator's members and their hosts. */
bool cs_profiler_can_locate(const struct cs_defs *defs, const struct cs_comm *comm);

/* Appends a whole location file. */
void cs_profiler_put_locations(struct cs_buf *text, const struct cs_defs *defs,
                               const struct cs_comm *comm, uint64_t comm_id,
                               const struct cs_ranges *ids);

/* Appends a summary file that has only the job's size. */
void cs_profiler_put_summary(struct cs_buf *text, const struct cs_defs *defs);

/* Appends a backtrace file that is read back as `site`, for these calls of `lead`. */
void cs_profiler_put_backtrace(struct cs_buf *text, const struct cs_defs *defs, uint32_t site,
                               uint32_t lead, const struct cs_ranges *ids);

#endif
