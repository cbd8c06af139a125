/* Reads collective_profiler's text files. Blank lines, a byte order mark, CRLF, spacing and letter
 * case make no difference. Only the first fault is kept, and the reader then acts as at the file's
 * end.
 */
#ifndef CS_PROFILER_LINES_H
#define CS_PROFILER_LINES_H

#include "formats/base/ranges.h"

#include <stdio.h>

struct cs_lines {
    const char *path;
    const char *at;  /* the rest of the present line */
    uint64_t number; /* of that line */
    bool ended, failed;
    bool unterminated; /* the line has no line end */

    /* private */
    FILE *file;
    char *text;
    size_t room;
    struct cs_error *err;
};

/* Loads the first line. Close the reader even if this fails. */
void cs_lines_open(struct cs_lines *in, const char *path, struct cs_error *err);

/* Returns -1 after a fault. */
int cs_lines_close(struct cs_lines *in);

/* Sets "PATH:LINE: text", unless there was a fault already. Returns false. */
bool cs_lines_fail(struct cs_lines *in, const char *format, ...) CS_PRINTF(2, 3);

/* Fails with what stands there in place of `wanted`. Returns false. */
bool cs_lines_fail_expected(struct cs_lines *in, const char *wanted);

/* Fails with "out of memory" unless `allocated`, which it returns. */
bool cs_lines_check_memory(struct cs_lines *in, bool allocated);

/* Goes to the next line. The first fails if something is left of this one. */
void cs_lines_next(struct cs_lines *in);
void cs_lines_skip(struct cs_lines *in);

/* Passes the words if they come next. The second fails if they do not. */
bool cs_lines_take(struct cs_lines *in, const char *words);
void cs_lines_expect(struct cs_lines *in, const char *words);

/* Reads a number within these bounds. After a fault it returns `least`. */
uint64_t cs_lines_number(struct cs_lines *in, uint64_t least, uint64_t most);

/* Reads a whole line that consists of the words and such a number. */
uint64_t cs_lines_field(struct cs_lines *in, const char *words, uint64_t least, uint64_t most);

/* Replaces `list` with one such as "4-7, 0", unsorted. Returns how many numbers it has; neither
 * that nor any of them is above 2^40. */
uint64_t cs_lines_list(struct cs_lines *in, uint64_t most, struct cs_ranges *list);

#endif
