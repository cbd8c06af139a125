/* Merges traces that `import` made. Their calls are numbered from the other tool's count on each
 * lead, which is right only over all chunks, so they are turned back into files and imported
 * together. */
#ifndef CS_MERGE_IMPORTED_H
#define CS_MERGE_IMPORTED_H

#include "analyzer/merge/chunks.h"
#include "formats/profiler/import.h"

/* On one process. Needs room for the chunks' files in $TMPDIR. NULL on failure. */
struct cs_dataset *cs_merge_imported(const struct cs_merge *merge, struct cs_error *err);

#endif
