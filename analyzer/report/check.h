/* Spells the report of `check`, and each kind of fault. */
#ifndef CS_REPORT_CHECK_H
#define CS_REPORT_CHECK_H

#include "analyzer/analysis/check.h"
#include "analyzer/report/out.h"

/* Writes what a check that ran to its end has covered. */
void cs_check_report(struct cs_out *out, const struct cs_defs *defs, const struct cs_check *check);

/* Writes the faults. Text leaves out the first, because that becomes the command's error. */
void cs_check_report_faults(struct cs_out *out, const struct cs_check *check);

/* Fails with the first fault and the number of the others. Returns 0 if there is no fault. */
int cs_check_fail(const struct cs_check *check, const char *trace, struct cs_error *err);

#endif
