/* The options of tune, checked. */
#ifndef CS_TUNER_SETTINGS_H
#define CS_TUNER_SETTINGS_H

#include "analyzer/cli/args.h"
#include "analyzer/tuner/measure.h"
#include "analyzer/tuner/safety.h"
#include "formats/base/ranges.h"

struct cs_tune_settings {
    bool ops[CS_TUNED_COUNT];
    struct cs_ranges ranks; /* If it is empty, the whole pool is meant. */
    CS_ARRAY(uint64_t) sizes;
    uint64_t per_host, budget_ns, timeout_ns, memory;
    const char *skip;
    struct cs_promises promises;
    enum cs_rules_format format; /* of the file to write */
    bool detail;
};

/* Reads the options. A wrong one is a usage error. Free the settings even then. */
int cs_tune_settings_read(struct cs_tune_settings *settings, const struct cs_args *args,
                          struct cs_error *err);
void cs_tune_settings_free(struct cs_tune_settings *settings);

/* Collective. Opens the pool, which the caller closes in any case, and starts `measure` on it.
 * Fails if the settings do not fit the job or its library. */
int cs_tune_settings_apply(const struct cs_tune_settings *settings,
                           const struct cs_library *library, const struct cs_team *world,
                           struct cs_rank_pool *pool, struct cs_measuring *measure,
                           struct cs_error *err);

/* Tells whether --ranks asks for this communicator size. */
bool cs_tune_settings_want(const struct cs_tune_settings *settings, uint32_t ranks,
                           uint32_t pool_size);

/* Adds each chosen collective at each chosen size, on `ranks` ranks. */
void cs_tune_settings_sweep(const struct cs_tune_settings *settings, uint32_t ranks,
                            struct cs_workload *workload);

#endif
