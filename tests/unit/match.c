/* The matcher against a slow simulation of MPI's queues, which knows each receive's true message.
 */
#include "tests/unit/seeded.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/trace/match.h"

enum { RANKS = 4, COMMS = 3, TAGS = 3, STEPS = 400, RUNS = 200, MOST_COMPLETIONS = 3 };
#define ANY CS_NONE

/* Its index in `messages` serves as its size, by which the test knows it again. */
struct message {
    struct cs_channel channel;
    bool taken, received;
    struct cs_message_end ends[2]; /* as they were handled, by direction */
    unsigned handled[2];
};

struct receive {
    struct cs_channel wanted; /* its sender and tag may be ANY */
    uint32_t message;         /* CS_NONE until it has one */
    bool finished;
};

struct call {
    uint32_t rank;
    size_t mark_count;
    struct cs_mark marks[MOST_COMPLETIONS];
};

struct run {
    struct cs_defs defs;
    CS_ARRAY(struct message) messages;
    CS_ARRAY(struct receive) receives; /* the index is the request */
    CS_ARRAY(struct call) calls;       /* the index gives the time */
};

/* The world, the world backwards, and an intercommunicator of the odd and the even ranks. */
static struct run start_run(void)
{
    struct run run = {0};
    for (uint32_t rank = 0; rank < RANKS; rank++)
        CS_DEFINE(&run.defs, ranks, cs_rank_unknown(0));
    cs_defs_add_world(&run.defs);
    const uint32_t backwards = cs_defs_group(&run.defs, (const uint32_t[]){3, 2, 1, 0}, 4);
    const uint32_t odd = cs_defs_group(&run.defs, (const uint32_t[]){3, 1}, 2);
    const uint32_t even = cs_defs_group(&run.defs, (const uint32_t[]){0, 2}, 2);
    CS_DEFINE(&run.defs, comms, (struct cs_comm){.group = backwards, .second = CS_NONE});
    CS_DEFINE(&run.defs, comms, (struct cs_comm){.group = odd, .second = even});
    return run;
}

static void free_run(struct run *run)
{
    cs_defs_free(&run->defs);
    free(run->messages.at);
    free(run->receives.at);
    free(run->calls.at);
}

static uint32_t rank_in(uint32_t comm, uint32_t world_rank)
{
    static const uint32_t ranks[COMMS][RANKS] = {{0, 1, 2, 3}, {3, 2, 1, 0}, {0, 1, 1, 0}};
    return ranks[comm][world_rank];
}

static struct cs_mark mark_of(const struct run *run, uint8_t kind, uint32_t message,
                              uint64_t request)
{
    const struct cs_channel *channel = &run->messages.at[message].channel;
    struct cs_mark mark = {.kind = kind, .request = request};
    const uint32_t peer = cs_mark_sends(&mark) ? channel->receiver : channel->sender;
    mark.message = (struct cs_message_mark){channel->comm, rank_in(channel->comm, peer),
                                            channel->tag, message};
    return mark;
}

static bool fits(const struct cs_channel *wanted, const struct cs_channel *channel)
{
    return wanted->comm == channel->comm && wanted->receiver == channel->receiver &&
           (wanted->sender == ANY || wanted->sender == channel->sender) &&
           (wanted->tag == ANY || wanted->tag == channel->tag);
}

/* A message goes to the first posted receive that fits, or else waits. */
static void send_message(struct run *run, struct cs_channel channel)
{
    const uint32_t index = (uint32_t)run->messages.count;
    struct message message = {.channel = channel};
    CS_EACH (receive, run->receives) {
        if (!receive->finished && receive->message == CS_NONE && fits(&receive->wanted, &channel)) {
            receive->message = index;
            message.taken = true;
            break;
        }
    }
    CS_ADD(run->messages, message);
    const uint8_t kind = random_below(2) ? CS_MARK_SEND : CS_MARK_ISEND;
    CS_ADD(run->calls,
           (struct call){channel.sender, 1, {mark_of(run, kind, index, STEPS + index)}});
}

/* A receive takes the oldest waiting message that fits. If there is one, it may be a blocking one.
 */
static void post_receive(struct run *run, struct cs_channel wanted, bool may_block)
{
    struct receive receive = {wanted, CS_NONE, false};
    for (uint32_t i = 0; i < run->messages.count && receive.message == CS_NONE; i++) {
        if (!run->messages.at[i].taken && fits(&wanted, &run->messages.at[i].channel)) {
            receive.message = i;
            run->messages.at[i].taken = true;
        }
    }
    struct cs_mark mark = {.kind = CS_MARK_IRECV_POSTED, .request = run->receives.count};
    if (may_block && receive.message != CS_NONE) {
        mark = mark_of(run, CS_MARK_RECV, receive.message, 0);
        receive.finished = run->messages.at[receive.message].received = true;
    }
    CS_ADD(run->receives, receive);
    CS_ADD(run->calls, (struct call){wanted.receiver, 1, {mark}});
}

/* Completes a receive that has its message, and cancels any other. */
static struct cs_mark finish(struct run *run, uint32_t request)
{
    struct receive *receive = &run->receives.at[request];
    receive->finished = true;
    if (receive->message == CS_NONE)
        return (struct cs_mark){.kind = CS_MARK_CANCELLED, .request = request};
    run->messages.at[receive->message].received = true;
    return mark_of(run, CS_MARK_IRECV, receive->message, request);
}

static void finish_some(struct run *run, uint32_t rank)
{
    struct call call = {.rank = rank};
    for (size_t i = 0; i < run->receives.count && call.mark_count < MOST_COMPLETIONS; i++) {
        const uint32_t request = random_below((uint32_t)run->receives.count);
        const struct receive *receive = &run->receives.at[request];
        if (receive->wanted.receiver == rank && !receive->finished &&
            (receive->message != CS_NONE || !random_below(20)))
            call.marks[call.mark_count++] = finish(run, request);
    }
    CS_ADD(run->calls, call);
}

static struct run random_run(void)
{
    struct run run = start_run();
    for (int step = 0; step < STEPS; step++) {
        struct cs_channel channel = {.comm = random_below(COMMS)};
        channel.sender = random_below(RANKS);
        channel.receiver = random_below(RANKS);
        channel.tag = random_below(TAGS);
        if (channel.comm == 2 && channel.sender % 2 == channel.receiver % 2)
            channel.receiver ^= 1;
        const uint32_t action = random_below(5);
        if (action < 2) {
            send_message(&run, channel);
        } else if (action < 4) {
            channel.sender = random_below(2) ? channel.sender : ANY;
            channel.tag = random_below(2) ? channel.tag : ANY;
            post_receive(&run, channel, random_below(2));
        } else {
            finish_some(&run, channel.receiver);
        }
    }
    /* A receive that took a message but never completed would leave that message unrecorded. */
    for (uint32_t i = 0; i < run.receives.count; i++)
        if (!run.receives.at[i].finished && run.receives.at[i].message != CS_NONE)
            CS_ADD(run.calls,
                   (struct call){run.receives.at[i].wanted.receiver, 1, {finish(&run, i)}});
    return run;
}

static void keep_end(void *data, const struct cs_message_end *end)
{
    struct run *run = data;
    run->messages.at[end->bytes].ends[end->direction] = *end;
    run->messages.at[end->bytes].handled[end->direction]++;
    assert_int_equal(end->enter, 2 * end->label);
    assert_int_equal(end->leave, 2 * end->label + 1);
}

static void match(struct run *run, struct cs_matcher matcher)
{
    matcher.defs = &run->defs;
    matcher.handle = keep_end;
    matcher.data = run;
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        for (size_t i = 0; i < run->calls.count; i++) {
            const struct call *call = &run->calls.at[i];
            if (call->rank != rank)
                continue;
            const struct cs_call_event event = {.enter = 2 * i,
                                                .leave = 2 * i + 1,
                                                .mark_count = call->mark_count,
                                                .marks = call->marks};
            cs_matcher_add(&matcher, rank, &event, i);
            cs_matcher_flush(&matcher);
        }
        cs_matcher_end_rank(&matcher);
    }
    cs_matcher_free(&matcher);
}

static void both_ends_of_a_message_and_no_others_share_an_id(CS_UNUSED void **state)
{
    size_t received = 0;
    for (int i = 0; i < RUNS; i++) {
        struct run run = random_run();
        match(&run, (struct cs_matcher){.rule = CS_MATCH_POSTED});
        CS_EACH (message, run.messages) {
            const struct cs_message_end *ends = message->ends;
            assert_int_equal(message->handled[CS_SEND], 1);
            assert_int_equal(message->handled[CS_RECV], message->received);
            assert_memory_equal(&ends[CS_SEND].channel, &message->channel, sizeof message->channel);
            for (const struct message *other = run.messages.at; other < message; other++)
                assert_int_not_equal(cs_message_id(&other->ends[CS_SEND]),
                                     cs_message_id(&ends[CS_SEND]));
            if (message->received)
                assert_int_equal(cs_message_id(&ends[CS_RECV]), cs_message_id(&ends[CS_SEND]));
            received += message->received;
        }
        free_run(&run);
    }
    assert_true(received > RUNS * STEPS / 10);
}

static bool is_on_the_world(CS_UNUSED void *data, const struct cs_channel *channel,
                            CS_UNUSED enum cs_direction direction)
{
    return channel->comm == 0;
}

static void by_completion_no_receive_ends_before_the_send_of_its_number(CS_UNUSED void **state)
{
    for (int i = 0; i < RUNS; i++) {
        struct run run = random_run();
        match(&run, (struct cs_matcher){.rule = CS_MATCH_COMPLETED, .accept = is_on_the_world});
        CS_EACH (message, run.messages) {
            assert_int_equal(message->handled[CS_SEND], message->channel.comm == 0);
            assert_int_equal(message->handled[CS_RECV],
                             message->channel.comm == 0 && message->received);
            const struct cs_message_end *receive = &message->ends[CS_RECV];
            unsigned earlier_sends = 0;
            CS_EACH (other, run.messages) {
                const struct cs_message_end *send = &other->ends[CS_SEND];
                earlier_sends += other->handled[CS_SEND] && send->number == receive->number &&
                                 !cs_channel_compare(&send->channel, &receive->channel) &&
                                 send->enter < receive->leave;
            }
            assert_true(!message->handled[CS_RECV] || earlier_sends == 1);
        }
        free_run(&run);
    }
}

/* Returns the number of a receive that completes after `later` more of its channel. */
static uint64_t number_after(uint32_t later)
{
    const struct cs_channel channel = {.sender = 1};
    struct run run = start_run();
    CS_ADD(run.calls, (struct call){0, 1, {{.kind = CS_MARK_IRECV_POSTED, .request = 1}}});
    for (uint32_t i = 0; i <= later; i++) {
        CS_ADD(run.messages, (struct message){.channel = channel});
        CS_ADD(
            run.calls,
            (struct call){0, 1, {mark_of(&run, i < later ? CS_MARK_RECV : CS_MARK_IRECV, i, 1)}});
    }
    match(&run, (struct cs_matcher){.rule = CS_MATCH_POSTED});
    assert_int_equal(run.messages.at[later].handled[CS_RECV], 1);
    const uint64_t number = run.messages.at[later].ends[CS_RECV].number;
    free_run(&run);
    return number;
}

static void an_open_receive_keeps_its_place_up_to_the_limit(CS_UNUSED void **state)
{
    assert_int_equal(number_after(CS_MOST_HELD_RECEIVES - 1), 0);
    assert_int_equal(number_after(CS_MOST_HELD_RECEIVES), CS_MOST_HELD_RECEIVES);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_ends_of_a_message_and_no_others_share_an_id),
        cmocka_unit_test(by_completion_no_receive_ends_before_the_send_of_its_number),
        cmocka_unit_test(an_open_receive_keeps_its_place_up_to_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
