#include "analyzer/analysis/tune_results.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/map.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static int by_round(const void *left, const void *right)
{
    const struct cs_measurement *a = left, *b = right;
    return a->run != b->run ? CS_ORDER(a->run, b->run) : CS_ORDER(a->round, b->round);
}

static int by_case(const void *left, const void *right)
{
    const struct cs_measurement *a = left, *b = right;
    int order = cs_case_compare(&a->what, &b->what);
    order = order ? order : cs_choice_compare(&a->choice, &b->choice);
    order = order ? order : by_round(a, b);
    return order ? order : strcmp(a->failure, b->failure);
}

struct span {
    const struct cs_measurement *at;
    size_t count;
};

static struct cs_algorithm_result sum_up(struct span own, struct span built_in)
{
    struct cs_algorithm_result entry = {.choice = own.at->choice};
    double *times = CS_NEW(double, own.count), *logs = CS_NEW(double, own.count);
    size_t pairs = 0;
    for (const struct cs_measurement *measurement = own.at; measurement < own.at + own.count;
         measurement++) {
        if (measurement->failure[0]) {
            if (strcasecmp(measurement->failure, CS_LEFT_OUT) != 0)
                entry.failure = measurement->failure;
            continue;
        }
        if (measurement > own.at && by_round(measurement, measurement - 1) == 0)
            continue; /* the same file given twice is no more evidence */
        times[entry.rounds++] = measurement->ns;
        const struct cs_measurement *base =
            built_in.count
                ? bsearch(measurement, built_in.at, built_in.count, sizeof *base, by_round)
                : NULL;
        if (base && !base->failure[0])
            logs[pairs++] = log(measurement->ns / base->ns);
    }
    entry.ns = cs_spread_of(times, entry.rounds);
    entry.contrast = cs_contrast_of(logs, pairs);
    free(times);
    free(logs);
    return entry;
}

/* `firsts` remembers the first measurement of each collective's algorithm and communicator size. */
static int check_alike(const struct cs_measurements *measurements, size_t i, struct cs_map *firsts,
                       struct cs_error *err)
{
    const struct cs_measurement *measurement = &measurements->at[i];
    const uint64_t op = (uint64_t)measurement->what.op << 33;
    const uint64_t *first =
        cs_xalloc(cs_map_at(firsts, op | 1ULL << 32 | measurement->what.ranks, i));
    if (measurements->at[*first].hosts != measurement->hosts)
        return cs_fail(err,
                       "%s on %u ranks was measured on %u and on %u hosts; a rule cannot tell "
                       "these apart, so combine only runs with one placement",
                       cs_tuned[measurement->what.op].name, measurement->what.ranks,
                       measurements->at[*first].hosts, measurement->hosts);
    first = cs_xalloc(cs_map_at(firsts, op | measurement->choice.algorithm, i));
    const char *name = measurements->at[*first].choice.name;
    if (measurement->choice.algorithm != CS_OTHER_COMPONENT &&
        strcmp(name, measurement->choice.name) != 0)
        return cs_fail(err, "%s algorithm %u is both %s and %s; combine only runs of one Open MPI",
                       cs_tuned[measurement->what.op].name, measurement->choice.algorithm, name,
                       measurement->choice.name);
    return 0;
}

/* Makes a point of the measurements from `first` on that share its case, and returns their end. */
static size_t add_point(struct cs_results *results, const struct cs_measurements *measurements,
                        size_t first)
{
    const struct cs_measurement *at = measurements->at + first, *const end = measurements->at +
                                                                             measurements->count;
    struct cs_case_result point = {.what = at->what, .hosts = at->hosts};
    struct span built_in = {0};
    while (at < end && cs_case_compare(&at->what, &point.what) == 0) {
        struct span own = {at, 0};
        for (; at < end && cs_case_compare(&at->what, &point.what) == 0 &&
               cs_choice_compare(&at->choice, &own.at->choice) == 0;
             at++) {
            own.count++;
            if (at->what.traced_ns > point.what.traced_ns)
                point.what = at->what;
        }
        if (own.count && !own.at->choice.algorithm)
            built_in = own;
        CS_ADD(point.entries, sum_up(own, built_in));
    }
    point.left_out =
        built_in.count && !cs_case_result_timed(&point, 0) && !point.entries.at->failure;
    CS_EACH (entry, point.entries)
        results->failures += entry->failure != NULL;
    CS_ADD(results->points, point);
    return (size_t)(at - measurements->at);
}

int cs_results_build(struct cs_results *results, struct cs_measurements *measurements,
                     struct cs_error *err)
{
    struct cs_map firsts = {0};
    int status = 0;
    *results = (struct cs_results){0};
    CS_SORT(*measurements, by_case);
    for (size_t i = 0; status == 0 && i < measurements->count; i++)
        status = check_alike(measurements, i, &firsts, err);
    cs_map_free(&firsts);
    for (size_t i = 0; status == 0 && i < measurements->count;)
        i = add_point(results, measurements, i);
    return status;
}

void cs_results_free(struct cs_results *results)
{
    CS_EACH (point, results->points)
        free(point->entries.at);
    free(results->points.at);
    *results = (struct cs_results){0};
}

const struct cs_algorithm_result *cs_case_result_timed(const struct cs_case_result *point,
                                                       uint32_t algorithm)
{
    CS_EACH (entry, point->entries)
        if (entry->choice.algorithm == algorithm && entry->rounds)
            return entry;
    return NULL;
}

const struct cs_algorithm_result *cs_case_result_used(const struct cs_case_result *point)
{
    return point->chosen ? point->chosen : cs_case_result_timed(point, 0);
}

bool cs_case_result_other_wins(const struct cs_case_result *point)
{
    const struct cs_algorithm_result *other = cs_case_result_timed(point, CS_OTHER_COMPONENT);
    const struct cs_algorithm_result *used = cs_case_result_used(point);
    return other && used &&
           cs_faster((struct cs_contrast){other->contrast.log - used->contrast.log,
                                          hypot(other->contrast.noise, used->contrast.noise)});
}

/* The list for several hosts includes that for one host, so the longest name has all components. */
const char *cs_results_other_component(const struct cs_results *results)
{
    const char *name = NULL;
    CS_EACH (point, results->points) {
        const struct cs_algorithm_result *other = cs_case_result_timed(point, CS_OTHER_COMPONENT);
        if (other && cs_case_result_used(point) &&
            (!name || strlen(name) <= strlen(other->choice.name)))
            name = other->choice.name;
    }
    return name;
}
