#include "analyzer/replay/sweep.h"

#include "analyzer/replay/agenda.h"
#include "analyzer/replay/pending.h"
#include "formats/base/hash.h"
#include "formats/model/peers.h"

/* A thread runs through calls that need nothing without asking the agenda, but only this many, so
 * that it does not get far ahead of the others. */
enum { MOST_CALLS_AHEAD = 32 };

_Static_assert(CS_TIME_COLLECTIVES + CS_KIND_OTHER == CS_TIME_OTHER && CS_KIND_COLLECTIVE == 0,
               "the kinds of time follow the kinds of calls");

struct thread {
    const struct cs_script *script;
    struct cs_script_reader reader;
    struct cs_script_call call; /* that it is in; the steps are those of the exit */
    uint32_t slot;              /* of that call's own time */
    bool joined;                /* it entered a collective in that call */
    bool ended;
    struct cs_post now;  /* its entry, or between two calls its last exit */
    uint64_t shift;      /* by which its clock has been put forward */
    uint64_t correction; /* the part of that which the call has added */
    uint64_t seams;
};

/* What the exit of a call needs. */
struct needs {
    struct cs_post latest;
    uint64_t entry, exit;   /* entries after `exit` do not count */
    uint32_t comm;          /* of the latest */
    uint32_t message;       /* the same, or CS_NONE for a collective */
    enum cs_direction side; /* of that message: this thread's */
    bool meets;             /* the call is a blocking collective that needs all its members */
    bool lacks;             /* an entry that it cannot have ended without has not come yet */
    uint64_t lacking;       /* the key of that entry in the agenda */
    uint64_t beyond;        /* the latest such entry that has come, if it is after `exit` */
};

struct exit_step {
    enum cs_step_kind kind;
    uint32_t index; /* of the pending message or call */
};

struct sweep {
    const struct cs_scripts *scripts;
    /* One sweep has these three, and the other `changes` and `runs`. */
    struct cs_explainer *explainer;
    const struct cs_message_sink *sink;
    struct cs_replay_results *results;
    const struct cs_changes *changes;
    uint64_t *runs; /* by slot */

    size_t lanes;
    bool corrects; /* the trace may have several clocks */
    struct thread *threads;
    struct cs_agenda agenda;
    struct cs_pending pending;
    CS_ARRAY(struct exit_step) exit_steps; /* of the call that is being left */
    uint64_t start;
    struct cs_run_end *end;
};

static inline enum cs_step_kind get_step(struct cs_cursor *in, struct cs_step_key *key)
{
    const enum cs_step_kind kind = *in->at;
    memcpy(key, in->at + 1, sizeof *key);
    in->at += 1 + sizeof *key;
    return kind;
}

static inline uint64_t member_key(uint64_t id, uint32_t member)
{
    return cs_hash_number(id, member);
}

static inline struct cs_place place_of(const struct sweep *s, const struct thread *t)
{
    return s->scripts->activities.at[s->scripts->slots.at[t->slot].activity].before;
}

/* Adds the time up to t->now to the rank's, as far as it lies after the rank's start. */
static inline uint64_t count_time(struct sweep *s, const struct thread *t, enum cs_time_kind kind,
                                  uint64_t length)
{
    const uint64_t end = t->now.time - t->shift, start = t->script->rank_start;
    const uint64_t counted = CS_LIKELY(end - length >= start) ? length : end - CS_MIN(start, end);
    s->results->ranks.at[t->script->rank].time[kind] += counted;
    return counted;
}

/* Moves the thread through an activity. */
CS_INLINE void spend(struct sweep *s, struct thread *t, uint32_t slot, uint64_t length,
                     bool in_call)
{
    t->now.time += length;
    if (s->explainer) {
        t->now.lanes[0] += in_call ? 0 : length;
        cs_explainer_spend(s->explainer, t->now.thread, slot, t->now.time, length);
        return;
    }
    for (size_t i = 0; i < s->lanes; i++)
        t->now.lanes[i] += length;
    const size_t lane = s->changes->lane_of[slot];
    if (CS_UNLIKELY(lane)) {
        const struct cs_cut_lengths *cuts = &s->changes->cuts[lane - 1];
        const uint64_t run = s->runs[slot]++;
        t->now.lanes[lane - 1] -= run < cuts->count ? length - CS_MIN(length, cuts->at[run]) : 0;
    }
}

static void pass_pause(struct sweep *s, struct thread *t)
{
    const uint64_t length = t->call.pause + t->call.seam;
    t->now.time += length;
    t->seams += t->call.seam;
    for (size_t i = 0; i < s->lanes; i++)
        t->now.lanes[i] += length;
    if (s->explainer) {
        cs_explainer_pause(s->explainer, t->now.thread, t->now.time, length);
        count_time(s, t, CS_TIME_OTHER, t->call.pause);
    }
}

static void end_run(struct sweep *s, struct thread *t)
{
    if (t->ended || !t->script->is_main)
        return;
    t->ended = true;
    struct cs_run_end *end = s->end;
    const uint64_t left_out = s->start + t->seams, length = t->now.time - left_out;
    if (end->thread == CS_NONE || length > end->length ||
        (length == end->length && t->now.thread > end->thread)) {
        end->thread = t->now.thread;
        end->call = t->now.call;
        end->length = length;
    }
    for (size_t i = 0; i < s->lanes; i++)
        end->lanes[i] = CS_MAX(end->lanes[i], t->now.lanes[i] - left_out);
}

/* The ends of a message that do not match have one id, so the receive takes another. */
static inline uint32_t find_message(struct sweep *s, struct cs_step_key key, enum cs_direction side)
{
    const bool matched = cs_scripts_match(s->scripts, key);
    return cs_pending_message(&s->pending, matched || side == CS_SEND ? key.id : ~key.id, matched);
}

static void hand_out(struct sweep *s, uint32_t index)
{
    const struct cs_replayed_message *facts = &s->pending.messages.at[index].facts;
    const int ends = facts->sides[CS_SEND].recorded + facts->sides[CS_RECV].recorded;
    if (s->results) {
        s->results->totals.messages += ends == 2;
        s->results->totals.unmatched += ends == 1;
    }
    if (s->sink && ends)
        s->sink->handle(s->sink->data, facts);
    cs_pending_remove_message(&s->pending, index);
}

static inline void settle(struct sweep *s, uint32_t index, enum cs_direction side)
{
    struct cs_pending_message *message = &s->pending.messages.at[index];
    message->settled[side] = true;
    if (message->id && (message->settled[!side] || !message->matched))
        hand_out(s, index);
}

static inline void note_start(struct sweep *s, const struct thread *t, struct cs_message_side *side)
{
    const struct cs_place place = place_of(s, t);
    side->region = (uint32_t)place.region;
    side->site = (uint32_t)place.site;
    side->start = t->now.time - t->shift;
}

/* Reads what a step says of its message. */
static inline void note_end(struct sweep *s, const struct thread *t, struct cs_cursor *in,
                            struct cs_pending_message *message, enum cs_direction side)
{
    struct cs_message_mark mark = {.comm = (uint32_t)cs_get(in)};
    mark.peer = (uint32_t)cs_get(in);
    mark.bytes = cs_get(in);
    struct cs_replayed_message *facts = &message->facts;
    facts->comm = mark.comm;
    facts->sides[side].recorded = true;
    facts->sides[side].rank = t->script->rank;
    if (side == CS_SEND || !facts->sides[CS_SEND].recorded)
        facts->bytes = mark.bytes;
    if (!facts->sides[!side].recorded)
        facts->sides[!side].rank = cs_peer_rank(s->scripts->defs, t->script->rank, &mark);
}

static inline uint32_t post_message(struct sweep *s, const struct thread *t, struct cs_step_key key,
                                    enum cs_direction side)
{
    const uint32_t index = find_message(s, key, side);
    struct cs_pending_message *message = &s->pending.messages.at[index];
    message->posts[side] = t->now;
    message->posted[side] = true;
    if (s->sink)
        note_start(s, t, &message->facts.sides[side]);
    if (CS_UNLIKELY(s->agenda.parked) && side == CS_SEND)
        cs_agenda_post(&s->agenda, key.id);
    return index;
}

static void join(struct sweep *s, struct thread *t, struct cs_step_key key, uint32_t comm,
                 bool whole)
{
    const uint32_t member = cs_pending_member(&s->pending, comm, t->script->rank);
    if (member == CS_NONE)
        return;
    uint32_t index = cs_pending_find_call(&s->pending, key.id);
    if (index == CS_NONE) {
        index = cs_pending_add_call(&s->pending, key.id, comm);
        s->pending.calls.at[index].whole =
            cs_scripts_reach(s->scripts, key, s->pending.calls.at[index].joins.size);
    }
    struct cs_pending_call *call = &s->pending.calls.at[index];
    if (call->comm != comm)
        return;
    call->whole = call->whole && whole;
    t->now.member = member;
    call->entered += cs_joins_add(&call->joins, &t->now, s->lanes);
    t->now.member = 0;
    t->joined = true;
    if (CS_UNLIKELY(s->agenda.parked))
        cs_agenda_post(&s->agenda, member_key(key.id, member));
}

static inline void take_entry_steps(struct sweep *s, struct thread *t)
{
    struct cs_cursor *in = &t->call.steps;
    struct cs_step_key key;
    while (in->at < in->end && *in->at < CS_FIRST_EXIT_STEP) {
        const enum cs_step_kind kind = get_step(in, &key);
        if (kind == CS_STEP_POST) {
            if (key.id)
                post_message(s, t, key, CS_RECV);
        } else if (kind == CS_STEP_SEND || kind == CS_STEP_OPEN_SEND) {
            const uint32_t index = post_message(s, t, key, CS_SEND);
            note_end(s, t, in, &s->pending.messages.at[index], CS_SEND);
            if (kind == CS_STEP_SEND)
                settle(s, index, CS_SEND);
        } else {
            uint32_t comm;
            memcpy(&comm, in->at, sizeof comm);
            in->at += sizeof comm;
            if (key.id)
                join(s, t, key, comm, kind == CS_STEP_JOIN);
        }
    }
}

static inline void enter_call(struct sweep *s, struct thread *t)
{
    const uint32_t stretch = t->script->first_slot + t->call.stretch;
    if (CS_UNLIKELY(t->call.flags & CS_CALL_PAUSED))
        pass_pause(s, t);
    spend(s, t, stretch, t->call.gap, false);
    if (s->explainer) {
        t->now.position = cs_explainer_position(s->explainer, t->now.thread);
        if (t->script->is_main)
            count_time(s, t, CS_TIME_COMPUTATION, t->call.gap);
    }
    t->slot = s->scripts->slots.at[stretch].call;
    t->joined = false;
    if (CS_UNLIKELY(t->call.flags & CS_CALL_FINALIZES))
        end_run(s, t);
    take_entry_steps(s, t);
}

static inline void leave_call(struct sweep *s, struct thread *t, uint64_t wait)
{
    spend(s, t, t->slot, t->call.duration - wait, true);
    t->now.call++;
    if (!s->explainer)
        return;
    const enum cs_time_kind kind = CS_TIME_COLLECTIVES + (t->call.flags & CS_CALL_KIND);
    const uint64_t counted = count_time(s, t, kind, t->call.duration);
    s->results->ranks.at[t->script->rank].wait[kind] += CS_MIN(wait, counted);
}

static inline uint64_t exit_time(const struct thread *t)
{
    return t->now.time + t->correction + t->call.duration;
}

/* Runs the thread into its next call that needs something, and puts that on the agenda. */
static int run_thread(struct sweep *s, struct thread *t, struct cs_error *err)
{
    for (unsigned calls = 1;; calls++) {
        const int read = cs_script_next(s->scripts, t->script, &t->reader, &t->call, err);
        if (CS_UNLIKELY(read <= 0)) {
            end_run(s, t);
            return read;
        }
        enter_call(s, t);
        if (cs_left(&t->call.steps) || calls == MOST_CALLS_AHEAD) {
            cs_heap_push(&s->agenda.due, exit_time(t), t->now.thread);
            return 0;
        }
        leave_call(s, t, 0);
    }
}

static inline void need_message(struct sweep *s, uint32_t index, enum cs_direction side,
                                struct needs *needs)
{
    const struct cs_pending_message *message = &s->pending.messages.at[index];
    const struct cs_post *other = &message->posts[!side];
    if (!message->posted[!side]) {
        needs->lacking = side == CS_RECV && message->matched ? message->id : needs->lacking;
        needs->lacks = needs->lacks || (side == CS_RECV && message->matched);
    } else if (other->time > needs->exit) {
        needs->beyond = side == CS_RECV ? CS_MAX(needs->beyond, other->time) : needs->beyond;
    } else if (side == CS_RECV || other->time > needs->entry) {
        if (cs_post_merge(&needs->latest, other, s->lanes)) {
            needs->message = index;
            needs->side = side;
        }
    }
}

static void need_members(struct sweep *s, const struct thread *t, uint32_t index,
                         struct cs_cursor blob, struct needs *needs)
{
    const struct cs_pending_call *call = &s->pending.calls.at[index];
    struct cs_join_query query;
    query.member = cs_pending_member(&s->pending, call->comm, t->script->rank);
    query.entry = needs->entry;
    query.exit = needs->exit;
    query.lanes = s->lanes;
    cs_joins_query(&call->joins, blob, &query);
    query.latest.member = 0; /* it breaks ties only within one collective */
    needs->meets = query.all && t->joined;
    if (cs_post_merge(&needs->latest, &query.latest, s->lanes) || needs->meets) {
        needs->message = CS_NONE;
        needs->comm = call->comm;
    }
    needs->beyond = CS_MAX(needs->beyond, query.beyond);
    if (query.missing != CS_NONE && call->whole) {
        needs->lacks = true;
        needs->lacking = member_key(call->id, query.missing);
    }
}

/* Looks at the call's exit steps, and lists them in s->exit_steps. It may be repeated. */
static inline void find_needs(struct sweep *s, const struct thread *t, struct needs *needs)
{
    const uint64_t entry = t->now.time + t->correction;
    *needs = (struct needs){.entry = entry,
                            .exit = t->call.flags & CS_CALL_NO_WAIT ? entry : exit_time(t),
                            .message = CS_NONE};
    s->exit_steps.count = 0;
    struct cs_step_key key;
    for (struct cs_cursor in = t->call.steps; in.at < in.end;) {
        struct exit_step step = {get_step(&in, &key), CS_NONE};
        if (step.kind == CS_STEP_LEAVE) {
            const struct cs_cursor blob = cs_get_blob(&in);
            if ((step.index = cs_pending_find_call(&s->pending, key.id)) != CS_NONE)
                need_members(s, t, step.index, blob, needs);
        } else if (key.id || step.kind != CS_STEP_PROBED) {
            const enum cs_direction side = step.kind == CS_STEP_SENT ? CS_SEND : CS_RECV;
            step.index = find_message(s, key, side);
            struct cs_pending_message *message = &s->pending.messages.at[step.index];
            if (step.kind == CS_STEP_RECEIVED)
                note_end(s, t, &in, message, CS_RECV);
            if (step.kind == CS_STEP_RECEIVED && !message->posted[CS_RECV])
                note_start(s, t, &message->facts.sides[CS_RECV]);
            need_message(s, step.index, side, needs);
        }
        if (step.index != CS_NONE)
            CS_ADD(s->exit_steps, step);
    }
}

static void finish_exit_steps(struct sweep *s)
{
    CS_EACH (step, s->exit_steps) {
        if (step->kind == CS_STEP_LEAVE) {
            struct cs_pending_call *call = &s->pending.calls.at[step->index];
            if (++call->left >= (call->whole ? call->joins.size : call->entered) && call->id)
                cs_pending_remove_call(&s->pending, step->index);
        } else if (step->kind != CS_STEP_PROBED) {
            settle(s, step->index, step->kind == CS_STEP_SENT ? CS_SEND : CS_RECV);
        }
    }
}

static void apply_correction(struct sweep *s, struct thread *t)
{
    t->now.time += t->correction;
    t->shift += t->correction;
    if (s->explainer) {
        struct cs_replay_totals *totals = &s->results->totals;
        cs_explainer_pause(s->explainer, t->now.thread, t->now.time, t->correction);
        totals->corrections++;
        totals->correction = CS_MAX(totals->correction, t->shift);
    }
    t->correction = 0;
}

static void report_wait(struct sweep *s, const struct thread *t, const struct needs *needs,
                        uint64_t length)
{
    struct cs_replay_totals *totals = &s->results->totals;
    struct cs_wait wait = {.waiter = &t->now,
                           .awaited = &needs->latest,
                           .own_time = t->call.duration - length,
                           .slot = t->slot,
                           .comm = needs->comm,
                           .in_collective = needs->message == CS_NONE,
                           .all_meet = needs->meets};
    totals->wait += length;
    if (needs->message != CS_NONE) {
        struct cs_replayed_message *facts = &s->pending.messages.at[needs->message].facts;
        struct cs_message_side *side = &facts->sides[needs->side];
        const struct cs_place place = place_of(s, t);
        *(needs->side == CS_RECV ? &totals->late_sender : &totals->late_receiver) += length;
        if (length > side->wait) {
            side->wait_region = (uint32_t)place.region;
            side->wait_site = (uint32_t)place.site;
        }
        side->wait += length;
        wait.comm = facts->comm;
    }
    cs_explainer_wait(s->explainer, &wait);
}

/* Leaves the call that the thread is in, unless it goes back to the agenda. */
static bool try_leaving(struct sweep *s, struct thread *t, bool patient)
{
    struct needs needs;
    find_needs(s, t, &needs);
    if (CS_UNLIKELY(needs.lacks) && s->corrects && patient) {
        cs_agenda_park(&s->agenda, t->now.thread, exit_time(t), needs.lacking);
        return false;
    }
    while (CS_UNLIKELY(needs.beyond > exit_time(t)) && s->corrects) {
        t->correction += needs.beyond - exit_time(t);
        find_needs(s, t, &needs);
    }
    if (CS_UNLIKELY(t->correction))
        apply_correction(s, t);
    const uint64_t wait = needs.latest.time - CS_MIN(t->now.time, needs.latest.time);
    if (s->explainer && wait)
        report_wait(s, t, &needs, wait);
    if (s->explainer && needs.meets)
        cs_explainer_meet(s->explainer, t->now.thread, needs.comm, needs.latest.time);
    t->now.time += wait;
    for (size_t i = 0; i < s->lanes; i++)
        t->now.lanes[i] = CS_MAX(t->now.lanes[i], needs.latest.lanes[i]);
    finish_exit_steps(s);
    leave_call(s, t, wait);
    return true;
}

static int run_all(struct sweep *s, struct cs_error *err)
{
    const size_t count = s->scripts->threads.count;
    s->start = UINT64_MAX;
    CS_EACH (script, s->scripts->threads)
        s->start = CS_MIN(s->start, script->start);
    for (uint32_t i = 0; i < count; i++) {
        struct thread *t = &s->threads[i];
        t->script = &s->scripts->threads.at[i];
        t->now = (struct cs_post){.time = t->script->start, .thread = i};
        for (size_t lane = 0; lane < s->lanes; lane++)
            t->now.lanes[lane] = t->now.time;
        if (run_thread(s, t, err) < 0)
            return -1;
    }
    while (s->agenda.due.count || s->agenda.parked) {
        const bool due = s->agenda.due.count;
        struct thread *t =
            &s->threads[due ? cs_heap_pop(&s->agenda.due).value : cs_agenda_release(&s->agenda)];
        if (try_leaving(s, t, due) && run_thread(s, t, err) < 0)
            return -1;
    }
    for (uint32_t i = 0; i < s->pending.messages.count; i++)
        if (s->pending.messages.at[i].id)
            hand_out(s, i);
    return 0;
}

static int sweep(struct sweep *s, struct cs_error *err)
{
    const struct cs_defs *defs = s->scripts->defs;
    s->corrects = defs->foreign || defs->hosts.count > 1;
    s->pending.defs = defs;
    s->threads = CS_NEW(struct thread, s->scripts->threads.count);
    *s->end = (struct cs_run_end){.thread = CS_NONE};
    const int status = run_all(s, err);
    for (size_t i = 0; i < s->scripts->threads.count; i++)
        cs_buf_free(&s->threads[i].reader.chunk);
    free(s->threads);
    free(s->exit_steps.at);
    cs_agenda_free(&s->agenda);
    cs_pending_free(&s->pending);
    return status;
}

int cs_sweep_waits(const struct cs_scripts *scripts, struct cs_explainer *explainer,
                   const struct cs_message_sink *sink, struct cs_replay_results *results,
                   struct cs_run_end *end, struct cs_error *err)
{
    struct sweep s = {.scripts = scripts,
                      .explainer = explainer,
                      .sink = sink,
                      .results = results,
                      .lanes = 1,
                      .end = end};
    return sweep(&s, err);
}

int cs_sweep_changes(const struct cs_scripts *scripts, const struct cs_changes *changes,
                     struct cs_run_end *end, struct cs_error *err)
{
    struct sweep s = {.scripts = scripts,
                      .changes = changes,
                      .runs = CS_NEW(uint64_t, scripts->slots.count),
                      .lanes = changes->lanes,
                      .end = end};
    const int status = sweep(&s, err);
    free(s.runs);
    return status;
}
