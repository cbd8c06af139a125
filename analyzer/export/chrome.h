/* The export of a trace as Trace Event JSON. */
#ifndef CS_EXCHANGE_CHROME_H
#define CS_EXCHANGE_CHROME_H

#include "analyzer/cli/command.h"

/* Collective. Reads the trace from the first word, and the file from the option "output". */
int cs_export_chrome(const struct cs_job *job, struct cs_error *err);

#endif
