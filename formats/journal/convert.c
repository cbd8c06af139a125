#include "formats/journal/convert.h"

#include "formats/journal/events.h"
#include "formats/journal/replay.h"
#include "formats/journal/unify.h"
#include "formats/otf2/writer.h"
#include "formats/runtime/symbols.h"

struct finished_calls {
    uint64_t key;
    uint32_t members;
    struct cs_ranges calls;
};

struct conversion {
    struct cs_journals *journals;
    uint32_t ranks;
    bool may_lack_calls; /* some call may be missing on some member */
    uint64_t locations;
    struct cs_unifier unifier;
    struct cs_writer *writer;

    /* The process at hand. */
    struct cs_process process;
    CS_ARRAY(uint32_t) comms, sites;
    CS_ARRAY(struct cs_replay_handle) handles;
    CS_ARRAY(uint64_t) keys_by_id; /* of the communicators, by the numbers that events carry */
    struct cs_map series;
    CS_ARRAY(struct finished_calls) finished;
    bool damaged;
};

typedef int process_step(struct conversion *c, uint32_t rank, struct cs_error *err);

struct progress {
    void (*tell)(void *data, uint32_t done);
    void *data;
};

/* Journals are read anew for each step, so that memory does not grow with the ranks converted. */
static int for_each_process(struct conversion *c, process_step *step, struct progress progress,
                            struct cs_error *err)
{
    const struct cs_team *team = &c->unifier.team;
    const uint32_t first = (uint32_t)cs_team_share(team, team->rank, c->ranks);
    const uint32_t end = (uint32_t)cs_team_share(team, team->rank + 1, c->ranks);
    int status = 0;
    for (uint32_t rank = first; rank < end && status == 0; rank++) {
        status = cs_process_read(c->journals, rank, &c->process, err);
        if (status == 0 && c->process.ending != CS_ABSENT && c->process.identity.size != c->ranks)
            status = cs_fail(err, "%s: the journal is of a run with another number of ranks",
                             cs_journals_path(c->journals));
        if (status == 0)
            status = step(c, rank, err);
        cs_process_free(&c->process);
        if (progress.tell)
            progress.tell(progress.data, rank - first + 1);
    }
    return cs_team_agree(team, status, err);
}

static int count_locations(struct conversion *c, CS_UNUSED uint32_t rank,
                           CS_UNUSED struct cs_error *err)
{
    c->may_lack_calls = c->may_lack_calls || c->process.gaps || c->process.ending != CS_FINISHED;
    c->locations += CS_MAX(c->process.threads, 1);
    return 0;
}

static uint32_t id_of(const struct cs_map *ids, uint64_t key)
{
    const uint64_t *id = cs_map_find(ids, key);
    return id ? (uint32_t)*id : CS_NONE;
}

static struct cs_comm_fact comm_fact(const struct conversion *c, size_t i)
{
    struct cs_cursor in = c->process.comms.at[i];
    return cs_comm_fact_get(&in);
}

/* Before unifying, events carry the process's own numbers. */
static int prepare_replay(struct conversion *c, bool unified, struct cs_replay *replay,
                          struct cs_error *err)
{
    const struct cs_process *process = &c->process;
    const struct cs_unifier *u = &c->unifier;
    if (!CS_RESERVE(c->handles, process->handles.count) ||
        !CS_RESERVE(c->comms, process->comms.count) ||
        !CS_RESERVE(c->sites, process->sites.count) ||
        !CS_RESERVE(c->keys_by_id,
                    CS_MAX(process->comms.count, c->may_lack_calls ? u->comms.count : 0)))
        return cs_fail_memory(err);
    for (uint32_t i = 0; i < process->comms.count; i++) {
        const uint64_t key = comm_fact(c, i).key;
        c->comms.at[i] = unified ? id_of(&u->comms, key) : i;
        if (c->may_lack_calls && c->comms.at[i] != CS_NONE)
            c->keys_by_id.at[c->comms.at[i]] = key;
    }
    for (uint32_t i = 0; i < process->sites.count; i++)
        c->sites.at[i] = unified ? id_of(&u->sites, cs_unifier_site_key(process->sites.at[i])) : i;
    for (uint32_t i = 0; i < process->handles.count; i++) {
        const struct cs_handle_fact *handle = &process->handles.at[i];
        const uint32_t index =
            unified ? id_of(&u->handles, cs_unifier_handle_key(process, handle)) : i;
        c->handles.at[i] = (struct cs_replay_handle){
            index, index == CS_NONE ? CS_NONE : c->comms.at[handle->comm]};
    }
    const uint32_t clock = id_of(&u->clocks, process->identity.clock_key);
    *replay = (struct cs_replay){.comms = c->comms.at,
                                 .sites = c->sites.at,
                                 .handles = c->handles.at,
                                 .handle_count = (uint32_t)process->handles.count,
                                 .comm_count = (uint32_t)process->comms.count,
                                 .site_count = (uint32_t)process->sites.count,
                                 .data = c};
    if (clock != CS_NONE)
        replay->clock = u->lines.at[clock];
    return 0;
}

static uint64_t series_key(const struct conversion *c, const struct cs_head *head)
{
    return cs_unifier_series_key(c->keys_by_id.at[head->comm], head->op, head->instance);
}

static bool note_finished(struct conversion *c, const struct cs_collective_mark *call)
{
    const struct cs_head *head = &call->head;
    const uint64_t *place = cs_map_at(
        &c->series, cs_series_key(head->comm, head->op, head->instance), c->finished.count);
    if (place && *place == c->finished.count) {
        const struct cs_comm_fact comm = comm_fact(c, head->comm);
        if (!CS_PUSH(c->finished, (struct finished_calls){
                                      series_key(c, head), comm.sizes[0] + comm.sizes[1], {0}}))
            return false;
    }
    return place && cs_ranges_add(&c->finished.at[*place].calls, call->number, call->number);
}

static int survey_call_event(void *data, const struct cs_call_event *event, struct cs_error *err)
{
    for (size_t i = 0; i < event->mark_count && !event->unfinished; i++) {
        const struct cs_mark *mark = &event->marks[i];
        if ((mark->kind == CS_MARK_COLLECTIVE || mark->kind == CS_MARK_COMPLETED) &&
            !note_finished(data, &mark->collective))
            return cs_fail_memory(err);
    }
    return 0;
}

/* OTF2 matches the k-th collective record of a communicator across its members. So where members
 * may differ, a first pass finds the calls that all of them finished; only those get the record. */
static int survey(struct conversion *c, uint32_t rank, struct cs_error *err)
{
    struct cs_replay replay;
    int status = prepare_replay(c, false, &replay, err);
    replay.handler = survey_call_event;
    bool damaged = false;
    for (uint32_t thread = 0; thread < c->process.threads && status == 0; thread++)
        status = cs_replay_thread(&replay, c->journals, rank, thread, &damaged, err);
    CS_EACH (series, c->finished) {
        cs_ranges_sort(&series->calls);
        cs_unifier_add_calls(&c->unifier, series->key, series->members, &series->calls);
        cs_ranges_free(&series->calls);
    }
    c->finished.count = 0;
    cs_map_clear(&c->series);
    if (damaged)
        c->process.ending = CS_DAMAGED;
    return status;
}

static int offer(struct conversion *c, uint32_t rank, struct cs_error *err)
{
    if (c->may_lack_calls && survey(c, rank, err) < 0)
        return -1;
    cs_unifier_add(&c->unifier, rank, &c->process, c->may_lack_calls);
    return 0;
}

static const struct cs_ranges *whole_calls(void *data, const struct cs_head *head)
{
    static const struct cs_ranges none;
    const struct conversion *c = data;
    const uint32_t series = id_of(&c->unifier.series, series_key(c, head));
    return series == CS_NONE ? &none : &c->unifier.whole.at[series];
}

static int write_process(struct conversion *c, uint32_t rank, struct cs_error *err)
{
    struct cs_replay replay;
    if (prepare_replay(c, true, &replay, err) < 0)
        return -1;
    replay.whole_calls = c->may_lack_calls ? whole_calls : NULL;
    replay.writer = c->writer;
    for (uint32_t thread = 0; thread < CS_MAX(c->process.threads, 1); thread++) {
        bool damaged = false;
        if (cs_writer_begin(c->writer, rank, thread, err) < 0 ||
            (c->process.threads &&
             cs_replay_thread(&replay, c->journals, rank, thread, &damaged, err) < 0) ||
            cs_writer_end(c->writer, err) < 0)
            return -1;
        if ((c->damaged = damaged && !c->may_lack_calls))
            return cs_fail(err, "%s: the journal is damaged", cs_journals_path(c->journals));
    }
    return 0;
}

static int convert(struct conversion *c, const struct cs_conversion *how, struct cs_error *err)
{
    const struct cs_team *team = &c->unifier.team;
    if (for_each_process(c, count_locations, (struct progress){0}, err) < 0)
        return -1;
    uint64_t may_lack_calls = c->may_lack_calls;
    cs_team_fold(team, CS_FOLD_MAX, &may_lack_calls, 1);
    c->may_lack_calls = may_lack_calls;
    struct cs_defs defs = {0};
    int status = -1;
    if (for_each_process(c, offer, (struct progress){0}, err) == 0 &&
        cs_unifier_run(&c->unifier, &defs, err) == 0 &&
        (c->writer = cs_writer_open(team, how->folder, c->locations, err))) {
        cs_writer_set_windows(c->writer, c->unifier.windows);
        if (how->final)
            cs_writer_make_final(c->writer);
        status =
            for_each_process(c, write_process, (struct progress){how->progress, how->data}, err);
        cs_symbols_look_up(&defs);
        cs_defs_set(&defs, CS_PROPERTY_RUN, cs_path("%016" PRIx64, c->journals->run.id).text);
        status = cs_writer_close(c->writer, &defs, status, err);
    }
    cs_defs_free(&defs);
    return status;
}

int cs_convert(const struct cs_team *team, struct cs_journals *journals,
               const struct cs_conversion *how, struct cs_error *err)
{
    const uint32_t ranks = journals->run.ranks;
    int status = 0;
    /* Damage in the journal of a finished rank shows only while writing. It takes a second go. */
    for (uint64_t may_lack_calls = 0, again = 1; again; may_lack_calls = 1) {
        struct conversion c = {
            .journals = journals, .ranks = ranks, .may_lack_calls = may_lack_calls};
        status = cs_unifier_init(&c.unifier, team, ranks) ? 0 : cs_fail_memory(err);
        if ((status = cs_team_agree(team, status, err)) == 0)
            status = convert(&c, how, err);
        again = c.damaged;
        cs_team_fold(team, CS_FOLD_MAX, &again, 1);
        cs_unifier_free(&c.unifier);
        cs_map_free(&c.series);
        free(c.comms.at);
        free(c.sites.at);
        free(c.handles.at);
        free(c.keys_by_id.at);
        free(c.finished.at);
    }
    return status;
}
