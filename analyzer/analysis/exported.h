/* The results of the exports, which export/ fills and report/ spells. */
#ifndef CS_EXPORTED_H
#define CS_EXPORTED_H

#include "formats/profiler/files.h"

struct cs_chrome_result {
    const char *path; /* borrowed from the options */
    uint64_t slices;
};

/* What became of the calls of one collective in a collective_profiler data set. */
struct cs_profiler_op_result {
    struct cs_path folder;
    uint64_t calls;     /* those that were written */
    uint64_t uncounted; /* those of them whose counts the trace lacks */
    uint64_t left_out;  /* those on intercommunicators, or that some member did not record */
};

struct cs_profiler_result {
    const char *folder; /* borrowed from the caller */
    uint64_t calls;
    struct cs_profiler_op_result ops[CS_PROFILER_OPS]; /* in the order of cs_profiler_ops */
};

#endif
