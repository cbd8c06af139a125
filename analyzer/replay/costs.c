#include "analyzer/replay/costs.h"

#include "analyzer/replay/heap.h"

/* What later waits have passed to those of one thread. Think of the thread's waits as laid end to
 * end: each later wait spreads its cost evenly over one range of that line. Going back along it,
 * the cost for each ns changes at the ends of those ranges. */
struct passed {
    uint64_t position;
    double rate;
    struct cs_heap
        changes; /* the bits of a change of the rate, by the complement of its position */
};

static void add_change(struct passed *passed, uint64_t position, double change)
{
    uint64_t bits;
    memcpy(&bits, &change, sizeof bits);
    cs_heap_push(&passed->changes, ~position, bits);
}

/* Moves back over the thread's next wait, and returns what was passed to it. */
static double collect(struct passed *passed, uint64_t length)
{
    const uint64_t start = passed->position - length;
    double sum = 0;
    while (passed->changes.count && ~passed->changes.at->key > start) {
        const struct cs_heap_item item = cs_heap_pop(&passed->changes);
        const uint64_t position = CS_MIN(~item.key, passed->position);
        double change;
        memcpy(&change, &item.value, sizeof change);
        sum += passed->rate * (double)(passed->position - position);
        passed->position = position;
        passed->rate = passed->changes.count ? passed->rate + change : 0; /* drop rounding errors */
    }
    sum += passed->rate * (double)(passed->position - start);
    passed->position = start;
    return CS_MAX(sum, 0);
}

static void share_out(struct cs_logged_wait *wait, struct passed *threads, struct cs_cost *costs)
{
    const double rate = 1 + collect(&threads[wait->thread], wait->length) / (double)wait->length;
    if (wait->passed) {
        add_change(&threads[wait->awaited], wait->waited, rate);
        add_change(&threads[wait->awaited], wait->waited - wait->passed, -rate);
    }
    const double part =
        wait->excess > wait->length ? (double)wait->length / (double)wait->excess : 1;
    while (cs_left(&wait->shares)) {
        struct cs_cost *cost = &costs[cs_get(&wait->shares)];
        const double direct = part * (double)cs_get(&wait->shares);
        cost->direct += direct;
        cost->all += rate * direct;
    }
}

int cs_costs_find(struct cs_explainer *explainer, struct cs_cost *costs,
                  struct cs_path_finder *path, struct cs_error *err)
{
    const size_t count = explainer->scripts->threads.count;
    struct passed *threads = CS_NEW(struct passed, count);
    for (size_t i = 0; i < count; i++)
        threads[i].position = explainer->histories[i].waited;
    struct cs_cursor record;
    int status;
    while ((status = cs_log_previous(&explainer->waits, &record, err)) > 0) {
        struct cs_logged_wait wait = cs_logged_wait_get(record);
        cs_path_finder_add(path, &wait);
        share_out(&wait, threads, costs);
    }
    for (size_t i = 0; i < count; i++)
        free(threads[i].changes.at);
    free(threads);
    return status;
}
