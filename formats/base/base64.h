/* Base64 with the standard alphabet and padding. */
#ifndef CS_BASE64_H
#define CS_BASE64_H

#include "formats/base/bytes.h"

void cs_base64_put(struct cs_buf *text, const uint8_t *bytes, size_t size);

/* Appends the bytes. False if the text is malformed, or memory is out. */
bool cs_base64_get(const char *text, struct cs_buf *bytes);

#endif
