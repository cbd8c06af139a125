/* Merges traces that `import` made. Their calls are numbered from the other tool's count on each
 * lead, which is right only over all chunks, so they are turned back into files and imported
 * together. */
#ifndef CS_MERGE_IMPORTED_H
#define CS_MERGE_IMPORTED_H

#include "analyzer/merge/chunks.h"
#include "formats/profiler/import.h"

/* Returns the data set of all chunks, for cs_dataset_free(), or NULL on failure. It needs room for
 * the chunks' files in $TMPDIR. Not collective. */
struct cs_dataset *cs_merge_imported(const struct cs_merge *merge, struct cs_error *err);

#endif
