/* Raw measurements as CSV: one line for each round of each candidate. See doc/tuning.md. */
#ifndef CS_RULES_MEASUREMENTS_H
#define CS_RULES_MEASUREMENTS_H

#include "formats/base/array.h"
#include "formats/base/error.h"
#include "formats/rules/collectives.h"

#include <stdio.h>

/* A collective call of one size on one number of ranks. */
struct cs_case {
    enum cs_tuned op;
    uint32_t ranks;
    uint64_t bytes;     /* of a block; for a matrix, the mean of its cells */
    uint32_t matrix;    /* tells an application's Alltoallv matrices apart; 0 for equal blocks */
    uint64_t calls;     /* how often a traced application made it; 0 without a trace */
    uint64_t traced_ns; /* the time that an average rank spent in those calls */
};

/* Orders cases by collective, ranks, bytes and matrix. */
int cs_case_compare(const struct cs_case *a, const struct cs_case *b);

/* Returns a hash that is the same for cases that compare equal. */
uint64_t cs_case_hash(const struct cs_case *what);

/* The failure that marks where the budget ended a collective's sizes. */
#define CS_LEFT_OUT "left out by --time"

/* One round of one candidate, or its failure. */
struct cs_measurement {
    struct cs_case what;
    struct cs_choice choice;
    uint64_t run; /* times are compared only within one round of one run */
    uint32_t hosts, round, iterations;
    double ns;        /* for one call, on the slowest rank */
    char failure[80]; /* why there is no time, or empty */
};

struct cs_measurements {
    struct cs_measurement *at;
    size_t count, room;
};

/* These write one line each. Check the stream for errors afterwards. */
void cs_measurements_print_header(FILE *file);
void cs_measurement_print(const struct cs_measurement *measurement, FILE *file);

/* Appends a file's measurements, if any. A last line that a killed job left unfinished is dropped.
 */
int cs_measurements_read(struct cs_measurements *measurements, const char *path,
                         struct cs_error *err);

#endif
