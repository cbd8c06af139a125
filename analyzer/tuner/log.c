#include "analyzer/tuner/log.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/hash.h"

static uint64_t candidate_key(const struct cs_case *what, uint32_t algorithm)
{
    const uint64_t key[] = {what->op, what->ranks, algorithm};
    return cs_hash(key, sizeof key, 0);
}

/* A failure of the built-in choice costs only its case, since all others are compared with it. */
static void settle(struct cs_tune_log *record, const struct cs_measurement *measurement)
{
    const uint32_t algorithm = measurement->choice.algorithm;
    cs_xalloc(cs_map_at(&record->settled,
                        measurement->failure[0] && algorithm
                            ? candidate_key(&measurement->what, algorithm)
                            : cs_case_hash(&measurement->what),
                        0));
}

int cs_tune_log_open(struct cs_tune_log *record, const char *path, uint64_t plan,
                     struct cs_error *err)
{
    if (cs_checkpoint_open(&record->checkpoint, path, plan, &record->measurements, err) < 0)
        return -1;
    CS_EACH (measurement, record->measurements)
        settle(record, measurement);
    if (record->measurements.count)
        cs_note("continuing the unfinished run in %s; remove that file to start afresh", path);
    if (record->checkpoint.aside.text[0])
        cs_note("starting afresh; what was in %s is now in %s", path,
                record->checkpoint.aside.text);
    return 0;
}

void cs_tune_log_free(struct cs_tune_log *record)
{
    free(record->measurements.at);
    cs_map_free(&record->settled);
}

void cs_tune_log_add(struct cs_tune_log *record, const struct cs_measurement *measurements,
                     size_t count)
{
    for (size_t i = 0; i < count; i++) {
        CS_ADD(record->measurements, measurements[i]);
        settle(record, &measurements[i]);
    }
    cs_checkpoint_add(&record->checkpoint, measurements, count);
}

bool cs_tune_log_is_done(const struct cs_tune_log *record, const struct cs_case *what)
{
    return cs_map_find(&record->settled, cs_case_hash(what));
}

bool cs_tune_log_has_failed(const struct cs_tune_log *record, const struct cs_case *what,
                            uint32_t algorithm)
{
    return cs_map_find(&record->settled, candidate_key(what, algorithm));
}
