/* Spelling one value in an output format: as text, JSON or CSV. */
#ifndef CS_VALUE_H
#define CS_VALUE_H

#include "analyzer/base/units.h"
#include "formats/base/bytes.h"

enum cs_format { CS_TEXT, CS_JSON, CS_CSV };

/* Appends the value. Texts stay text: control characters and invalid UTF-8 are escaped or
 * replaced, JSON is safe inside a script element, and no CSV cell starts a formula. */
void cs_value_put(struct cs_buf *buf, enum cs_format format, struct cs_value value);

#endif
