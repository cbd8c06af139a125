/* What the fuzz targets share. Each fuzz_NAME.c is one program; run.py makes their seeds. */
#ifndef CS_TESTS_FUZZ_SUPPORT_H
#define CS_TESTS_FUZZ_SUPPORT_H

#include "analyzer/query/index.h"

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

/* Takes a blob with a stream's entry and words, and writes that. An empty one gives no file. */
void fuzz_write_stream(struct cs_cursor *in, struct cs_path path);

/* From now on, every part of every index has these bytes, whatever their checksums. */
void fuzz_serve_part(struct cs_cursor bytes);

#endif
