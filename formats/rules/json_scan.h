/* Reading JSON one token at a time. Unlike the usual libraries, this tells where each value stands,
 * which remarks on a rules file and copies of it both need. */
#ifndef CS_RULES_JSON_SCAN_H
#define CS_RULES_JSON_SCAN_H

#include "formats/base/common.h"

/* Set `at` to a text that ends in NUL, and `line` to 1. After the first error, `expected` says what
 * should have stood at `at`, and every function does nothing and returns false or 0. */
struct cs_json_scanner {
    const char *at;
    uint32_t line;
    const char *expected;
};

/* Longer strings are cut, and escaped characters outside ASCII become '?'. */
struct cs_json_string {
    char text[48];
};

/* Skips white space, and returns the next character without taking it. */
char cs_json_peek(struct cs_json_scanner *in);

/* Sets the error, unless there is one already, and returns false. */
bool cs_json_fail(struct cs_json_scanner *in, const char *expected);

/* These move to the value of an object's next member, or to an array's next element. `index` counts
 * the earlier calls for this object or array. They return false behind its closing bracket. */
bool cs_json_member(struct cs_json_scanner *in, size_t index, struct cs_json_string *key);
bool cs_json_element(struct cs_json_scanner *in, size_t index);

/* Each of these takes one value. A whole number has no sign, fraction or exponent. */
bool cs_json_string(struct cs_json_scanner *in, struct cs_json_string *string);
bool cs_json_whole_number(struct cs_json_scanner *in, uint64_t *number);
void cs_json_skip(struct cs_json_scanner *in);

#endif
