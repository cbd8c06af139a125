#include "analyzer/replay/path.h"

#include "analyzer/base/xalloc.h"

/* The path stays on one thread from the end of a wait, or from the start, to the entry of a call.
 */
struct leg {
    uint64_t first_call; /* the first whose stretch is on the path */
    uint64_t own_time;   /* of the call before that */
    uint64_t last_call;
};

/* The latest first. */
struct cs_path_legs {
    struct leg *at;
    size_t count, room;
};

void cs_path_finder_start(struct cs_path_finder *finder, const struct cs_scripts *scripts,
                          uint32_t thread, uint64_t call)
{
    *finder = (struct cs_path_finder){scripts, thread, call,
                                      CS_NEW(struct cs_path_legs, scripts->threads.count)};
}

void cs_path_finder_free(struct cs_path_finder *finder)
{
    for (size_t i = 0; i < finder->scripts->threads.count; i++)
        free(finder->legs[i].at);
    free(finder->legs);
}

void cs_path_finder_add(struct cs_path_finder *finder, const struct cs_logged_wait *wait)
{
    if (wait->thread != finder->thread || wait->call >= finder->call)
        return;
    CS_ADD(finder->legs[wait->thread], (struct leg){wait->call + 1, wait->own_time, finder->call});
    finder->thread = wait->awaited;
    finder->call = wait->awaited_call;
}

static int sum_thread(const struct cs_scripts *scripts, const struct cs_script *script,
                      const struct cs_path_legs *legs, uint64_t *times, struct cs_error *err)
{
    struct cs_script_reader reader = {0};
    struct cs_script_call call;
    int status = 0;
    size_t left = legs->count;
    for (uint64_t number = 0;
         left && (status = cs_script_next(scripts, script, &reader, &call, err)) > 0; number++) {
        const uint32_t stretch = script->first_slot + call.stretch;
        const struct leg *leg = &legs->at[left - 1];
        if (number >= leg->first_call)
            times[stretch] += call.gap;
        if (number == leg->last_call && --left)
            leg--;
        if (number < leg->last_call && number + 1 >= leg->first_call)
            times[scripts->slots.at[stretch].call] +=
                number < leg->first_call ? leg->own_time : call.duration;
    }
    cs_buf_free(&reader.chunk);
    return status < 0 ? -1 : 0;
}

static int compare_parts(const void *a, const void *b)
{
    const struct cs_path_part *x = a, *y = b;
    if (x->time != y->time)
        return CS_ORDER(y->time, x->time);
    return x->rank != y->rank ? CS_ORDER(x->rank, y->rank)
                              : memcmp(&x->activity, &y->activity, sizeof x->activity);
}

int cs_path_finder_finish(struct cs_path_finder *finder, struct cs_replay_results *results,
                          struct cs_error *err)
{
    const struct cs_scripts *scripts = finder->scripts;
    uint64_t *times = CS_NEW(uint64_t, scripts->slots.count);
    if (finder->thread != CS_NONE)
        CS_ADD(finder->legs[finder->thread], (struct leg){0, 0, finder->call});
    int status = 0;
    for (size_t i = 0; i < scripts->threads.count && status == 0; i++)
        status = sum_thread(scripts, &scripts->threads.at[i], &finder->legs[i], times, err);
    for (size_t i = 0; i < scripts->slots.count; i++) {
        const struct cs_slot *slot = &scripts->slots.at[i];
        if (times[i])
            CS_ADD(results->path, (struct cs_path_part){scripts->activities.at[slot->activity],
                                                        slot->rank, times[i]});
        results->ranks.at[slot->rank].critical += times[i];
        results->totals.critical += times[i];
    }
    CS_SORT(results->path, compare_parts);
    free(times);
    return status;
}
