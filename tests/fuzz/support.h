/* What the fuzz targets share. Each fuzz_NAME.c is one program; run.py makes their seeds. */
#ifndef CS_TESTS_FUZZ_SUPPORT_H
#define CS_TESTS_FUZZ_SUPPORT_H

#include "analyzer/query/index.h"
#include "formats/journal/journals.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define FUZZ_TARGET int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
FUZZ_TARGET;

/* What must hold for every input. */
#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(#condition, __FILE__, __LINE__))
_Noreturn void fuzz_fail(const char *what, const char *file, int line);

/* An empty folder in the working folder. What it held for the last input is gone. */
const char *fuzz_folder(void);

/* A copy with a NUL behind it and no slack, so that reading on is noticed. The caller frees it. */
char *fuzz_text(struct cs_cursor bytes);

/* Writes the journals of the first `ranks` of two ranks into `folder`, and finds them. It takes one
 * blob with an entry and words for each stream: a rank's facts, and then its `threads`. */
void fuzz_write_journals(struct cs_cursor in, const char *folder, uint32_t ranks, uint32_t threads,
                         struct cs_journals *journals);

/* From now on, every part of every index has these bytes, whatever their checksums. */
void fuzz_serve_part(struct cs_cursor bytes);

#endif
