/* Keeps passwords and the like out of the command lines that traces and reports hold. */
#ifndef CS_MASK_H
#define CS_MASK_H

#include "formats/base/bytes.h"

/* Appends the words to `line`, joined by spaces. "***" replaces the value of whatever is named like
 * a password, token, secret, credential or key, in any case: --NAME=VALUE, --NAME VALUE,
 * -NAME VALUE, NAME=VALUE and NAME:VALUE, and the password in a URL. A named value reaches to the
 * end of its word. */
void cs_mask_command(struct cs_buf *line, const char *const *words, size_t count);

/* The same for words that are joined already, so that each space ends one. Masking twice changes
 * nothing. */
void cs_mask_line(struct cs_buf *line, const char *joined);

#endif
