#include "analyzer/tuner/settings.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/clock.h"
#include "formats/base/text.h"

#include <ctype.h>
#include <limits.h>
#include <strings.h>

enum { MOST_BYTES = 1 << 30 };

static bool scan_bytes(const char **at, uint64_t *bytes)
{
    return cs_scan_size(at, bytes) && *bytes > 0 && *bytes <= MOST_BYTES;
}

static int read_sizes(struct cs_tune_settings *settings, const char *list, struct cs_error *err)
{
    char item[64];
    while (cs_scan_item(&list, item, sizeof item)) {
        const char *at = item;
        uint64_t first = 0, last;
        bool good = scan_bytes(&at, &first);
        last = first;
        good = good && (!cs_scan_char(&at, '-') || scan_bytes(&at, &last));
        if (!good || *at || last < first)
            return cs_fail_usage(err,
                                 "--sizes: '%s' is not a size or range from 1 to 1G, "
                                 "such as 512 or 1K-64K",
                                 item);
        for (; first <= last; first *= 2)
            CS_ADD(settings->sizes, (first + CS_ELEMENT - 1) / CS_ELEMENT * CS_ELEMENT);
    }
    CS_SORT(settings->sizes, cs_compare_u64);
    return settings->sizes.count ? 0 : cs_fail_usage(err, "--sizes: the list is empty");
}

static int read_op_list(struct cs_tune_settings *settings, const char *list, struct cs_error *err)
{
    char item[64];
    if (!cs_scan_item(&list, item, sizeof item))
        return cs_fail_usage(err, "--op: the list is empty");
    do {
        enum cs_tuned op = cs_tuned_named(item);
        if (op == CS_TUNED_COUNT) {
            struct cs_nearest nearest = {.word = item};
            for (op = 0; op < CS_TUNED_COUNT; op++)
                cs_nearest_offer(&nearest, cs_tuned[op].name);
            return cs_fail_usage(err,
                                 "--op: Open MPI has no tunable collective '%s'; "
                                 "the nearest is '%s'",
                                 item, nearest.best);
        }
        settings->ops[op] = true;
    } while (cs_scan_item(&list, item, sizeof item));
    return 0;
}

static int read_ops(struct cs_tune_settings *settings, const struct cs_args *args,
                    struct cs_error *err)
{
    for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++)
        settings->ops[op] = !cs_args_text(args, "op");
    CS_EACH (given, args->options)
        if (strcmp(given->name, "op") == 0 && read_op_list(settings, given->value, err) < 0)
            return -1;
    return 0;
}

static int read_format(struct cs_tune_settings *settings, const char *name, struct cs_error *err)
{
    if (!name)
        settings->format = cs_library_rules_format();
    else if (strcasecmp(name, "json") == 0)
        settings->format = CS_RULES_JSON;
    else if (strcasecmp(name, "classic") == 0)
        settings->format = CS_RULES_CLASSIC;
    else
        return cs_fail_usage(err, "--format: '%s' is neither classic nor json", name);
    return 0;
}

int cs_tune_settings_read(struct cs_tune_settings *settings, const struct cs_args *args,
                          struct cs_error *err)
{
    *settings = (struct cs_tune_settings){
        .per_host = CS_MAX_RANKS,
        .memory = 256 << 20,
        .skip = cs_args_text(args, "skip"),
        .promises = {cs_args_text(args, "commutative"), cs_args_text(args, "regular"),
                     cs_args_text(args, "valid-types") || cs_args_text(args, "regular")},
        .detail = cs_args_text(args, "detail")};
    const char *sizes = cs_args_text(args, "sizes"), *ranks = cs_args_text(args, "ranks");
    const char *memory = cs_args_text(args, "memory"), *at = memory;
    double seconds = 60, timeout = 10;
    if (memory && (!scan_bytes(&at, &settings->memory) || *at))
        return cs_fail_usage(err, "--memory: '%s' is not a size up to 1G, such as 64M", memory);
    if (ranks && cs_ranges_parse(&settings->ranks, ranks, err) < 0)
        return cs_fail_in(err, "--ranks");
    if (cs_ranges_meet(&settings->ranks, 0, 1))
        return cs_fail_usage(err, "--ranks: rules apply only to communicators of 2 or more");
    if (read_ops(settings, args, err) < 0 ||
        read_format(settings, cs_args_text(args, "format"), err) < 0 ||
        read_sizes(settings, sizes ? sizes : "4-4M", err) < 0 ||
        cs_args_number(args, "per-host", 1, CS_MAX_RANKS, &settings->per_host, err) < 0 ||
        cs_args_real(args, "time", 0.01, 1e6, &seconds, err) < 0 ||
        cs_args_real(args, "timeout", 0.01, 1e6, &timeout, err) < 0)
        return -1;
    settings->budget_ns = (uint64_t)(seconds * CS_SECOND);
    settings->timeout_ns = (uint64_t)(timeout * CS_SECOND);
    return 0;
}

void cs_tune_settings_free(struct cs_tune_settings *settings)
{
    cs_ranges_free(&settings->ranks);
    free(settings->sizes.at);
}

static int check_skip(const char *list, const struct cs_library *library, struct cs_error *err)
{
    char item[80];
    while (list && cs_scan_item(&list, item, sizeof item)) {
        bool known = false;
        for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++)
            for (size_t i = 0; i < library->algorithms[op].count; i++)
                known |= cs_measure_names(item, op, &library->algorithms[op].at[i]);
        if (!known)
            return cs_fail_usage(err,
                                 "--skip: this Open MPI has no algorithm '%s'; "
                                 "'collscope tune --list' names them",
                                 item);
    }
    return 0;
}

int cs_tune_settings_apply(const struct cs_tune_settings *settings,
                           const struct cs_library *library, const struct cs_team *world,
                           struct cs_rank_pool *pool, struct cs_measuring *measure,
                           struct cs_error *err)
{
    cs_rank_pool_open(pool, library, world, (uint32_t)settings->per_host);
    *measure = (struct cs_measuring){pool, settings->budget_ns, settings->timeout_ns,
                                     settings->memory, .skip = settings->skip};
    if (pool->size < 2)
        return cs_fail_usage(err, "--per-host 1 leaves one rank, since the job is on one host");
    CS_EACH (range, settings->ranks) {
        const uint64_t most = range->last == UINT64_MAX ? range->first : range->last;
        if (most > pool->size)
            return cs_fail_usage(err, "--ranks: %" PRIu64 " is more than the %u ranks that measure",
                                 most, pool->size);
    }
    return check_skip(settings->skip, library, err);
}

bool cs_tune_settings_want(const struct cs_tune_settings *settings, uint32_t ranks,
                           uint32_t pool_size)
{
    return settings->ranks.count ? cs_ranges_have(&settings->ranks, ranks) : ranks == pool_size;
}

void cs_tune_settings_sweep(const struct cs_tune_settings *settings, uint32_t ranks,
                            struct cs_workload *workload)
{
    for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++) {
        if (settings->ops[op] && op == CS_TUNED_BARRIER)
            cs_workload_add(workload, (struct cs_case){.op = op, .ranks = ranks});
        else if (settings->ops[op])
            CS_EACH (size, settings->sizes)
                cs_workload_add(workload, (struct cs_case){op, ranks, .bytes = *size});
    }
}
