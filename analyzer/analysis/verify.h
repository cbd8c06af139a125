/* What `check` looks for in the calls of an index. Each fault is appended as one text. */
#ifndef CS_VERIFY_H
#define CS_VERIFY_H

#include "analyzer/query/index.h"

struct cs_verdict {
    struct cs_buf faults;
    uint64_t fault_count; /* may be more than `faults` holds */
    uint64_t calls, partial_calls, checksummed_calls;
};

void cs_verdict_add(struct cs_verdict *verdict, const char *format, ...) CS_PRINTF(2, 3);

/* Members must agree on each call, and receive what was sent. */
int cs_verify_calls(struct cs_index *index, struct cs_verdict *verdict, struct cs_error *err);

/* Names the first call and block in which two runs differ. */
int cs_verify_against(struct cs_index *index, struct cs_index *other, struct cs_verdict *verdict,
                      struct cs_error *err);

#endif
