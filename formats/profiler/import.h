/* Turns collective_profiler data sets into an archive. */
#ifndef CS_PROFILER_IMPORT_H
#define CS_PROFILER_IMPORT_H

#include "formats/model/defs.h"
#include "formats/profiler/files.h"

struct cs_dataset;

/* Reads the folders as chunks of one run. `op` is the collective of the per-call count files, or
 * CS_NONE to tell it from the other files. The caller frees the result with
 * cs_dataset_free(). Returns NULL on failure. */
struct cs_dataset *cs_dataset_read(const char *const *folders, size_t count, uint32_t op,
                                   struct cs_error *err);

/* Accepts NULL. */
void cs_dataset_free(struct cs_dataset *set);

/* Returns the definitions, which the data set owns. Their CS_PROPERTY_NOTE says what was assumed
 * and what is unknown. */
const struct cs_defs *cs_dataset_defs(const struct cs_dataset *set);
uint64_t cs_dataset_calls(const struct cs_dataset *set);

/* Writes the archive into a folder that the caller has claimed. */
int cs_dataset_write(struct cs_dataset *set, const char *folder, struct cs_error *err);

#endif
