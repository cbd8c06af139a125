/* Reading what people type, and making names valid UTF-8. */
#ifndef CS_TEXT_H
#define CS_TEXT_H

#include "formats/base/common.h"

/* Each scanner skips white space, then takes its token and advances *at, or returns false. */
bool cs_scan_number(const char **at, uint64_t *number);
bool cs_scan_char(const char **at, char wanted);

/* Bytes, as 512, 64K or 1.5 MiB, below 2^63. K, M, G and T are powers of two, in either case. */
bool cs_scan_size(const char **at, uint64_t *bytes);
bool cs_parse_size(const char *text, uint64_t *bytes);

/* The length of a UTF-8 byte order mark that starts the text, or 0. */
size_t cs_bom_length(const char *text);

/* True if the whole text is one decimal number. NULL is not one. */
bool cs_parse_number(const char *text, uint64_t *number);

/* Copies the next item of a list parted by commas or spaces, cut to `size`; false at the end. */
bool cs_scan_item(const char **at, char *item, size_t size);

/* Keeps the candidate nearest to `word`, for "did you mean". Start with best = NULL. */
struct cs_nearest {
    const char *word, *best;
    size_t distance;
};
void cs_nearest_offer(struct cs_nearest *nearest, const char *candidate);

/* The length of the valid UTF-8 character that starts the text, or 0 if there is none. */
size_t cs_utf8_length(const char *text);

/* Copies text as valid UTF-8: each byte that is part of no character becomes \xNN. What does not
 * fit `size`, which counts the closing NUL, is cut off between characters. */
void cs_utf8_escape(char *to, size_t size, const char *text);

/* Turns each \x80 to \xff back into its byte, in place. */
void cs_utf8_unescape(char *text);

/* The part of a path behind its last slash. */
const char *cs_base_name(const char *path);

#endif
