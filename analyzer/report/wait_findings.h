/* Spells the findings about waiting and I/O. Private to findings.c. */
#ifndef CS_REPORT_WAIT_FINDINGS_H
#define CS_REPORT_WAIT_FINDINGS_H

#include "analyzer/analysis/findings.h"

struct cs_sentences {
    struct cs_buf evidence, next;
};

/* Appends the sentences of a finding of a kind from CS_FINDING_STRAGGLER on. */
void cs_wait_finding_spell(const struct cs_index_head *head, const struct cs_finding *found,
                           struct cs_sentences *sentences);

#endif
