#include "analyzer/indexer/message_writer.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/hash.h"

/* A page ends at MOST_GROUPS, or once its records take PAGE_BYTES and at least RECORDS_PER_GROUP
 * bytes for each group. So the groups of a run with many ranks are still the smaller part. */
enum { MOST_GROUPS = 1 << 17, PAGE_BYTES = 1 << 18, RECORDS_PER_GROUP = 128 };

static const struct cs_message_call no_call = {CS_NONE, CS_NONE};

struct cs_message_writer cs_message_writer_create(const struct cs_defs *defs,
                                                  struct cs_part_writer *part, uint32_t part_number)
{
    return (struct cs_message_writer){
        .defs = defs, .part = part, .part_number = part_number, .page.start = UINT64_MAX};
}

void cs_message_writer_free(struct cs_message_writer *w)
{
    cs_buf_free(&w->entries);
    cs_buf_free(&w->records);
    cs_map_free(&w->by_hash);
    free(w->groups.at);
}

static void write_page(struct cs_message_writer *w)
{
    struct cs_buf groups = {0};
    CS_EACH (group, w->groups) {
        cs_message_group_put(&groups, group);
        w->page.messages += group->key.one_sided ? 0 : group->sums.count;
        w->page.lone_receives += cs_message_has_only(&group->key, CS_RECV) ? group->sums.count : 0;
    }
    cs_xalloc_check(!groups.failed && !w->records.failed);
    w->page.part = w->part_number;
    w->page.groups = cs_part_add(w->part, &groups);
    w->page.records = cs_part_add(w->part, &w->records);
    cs_put_numbers(&w->entries, &w->page, sizeof w->page);
    cs_buf_free(&groups);
    cs_map_clear(&w->by_hash);
    w->groups.count = w->records.count = w->last_sent = 0;
    w->page = (struct cs_message_page){.start = UINT64_MAX};
}

static inline void add(struct cs_message_writer *w, const struct cs_message_key *key,
                       struct cs_message_record *record)
{
    const uint64_t hash = cs_hash(key, sizeof *key, 0);
    record->group =
        (uint32_t) * (uint64_t *)cs_xalloc(cs_map_at(&w->by_hash, hash, w->groups.count));
    if (record->group == w->groups.count)
        CS_ADD(w->groups, (struct cs_message_group){.key = *key});
    cs_message_sums_add(&w->groups.at[record->group].sums,
                        &(struct cs_message_sums){
                            1, record->bytes, {record->waits[CS_SEND], record->waits[CS_RECV]}});
    cs_message_record_put(&w->records, record, w->last_sent);
    w->last_sent = record->sent;
    w->page.start = CS_MIN(w->page.start, record->sent);
    w->page.end = CS_MAX(w->page.end, record->sent);
    if (w->groups.count == MOST_GROUPS ||
        w->records.count >= CS_MAX(PAGE_BYTES, RECORDS_PER_GROUP * w->groups.count))
        write_page(w);
}

static void add_message(void *data, const struct cs_replayed_message *message)
{
    const struct cs_message_side *sides = message->sides;
    /* MPI refuses a message to or from a rank that the communicator does not have. */
    if (sides[CS_SEND].rank == CS_NONE || sides[CS_RECV].rank == CS_NONE)
        return;
    struct cs_message_key key = {.comm = message->comm, .bin = (uint16_t)cs_bin_of(message->bytes)};
    struct cs_message_record record = {
        .bytes = message->bytes, .sent = sides[sides[CS_SEND].recorded ? CS_SEND : CS_RECV].start};
    for (enum cs_direction end = CS_SEND; end <= CS_RECV; end++) {
        const struct cs_message_side *side = &sides[end];
        key.ranks[end] = side->rank;
        key.calls[end] =
            side->recorded ? (struct cs_message_call){side->region, side->site} : no_call;
        record.waits[end] = side->recorded ? side->wait : 0;
        key.waiters[end] = record.waits[end]
                               ? (struct cs_message_call){side->wait_region, side->wait_site}
                               : no_call;
    }
    record.posted = record.waits[CS_SEND] ? sides[CS_RECV].start : 0;
    add(data, &key, &record);
}

struct cs_message_sink cs_message_writer_sink(struct cs_message_writer *w)
{
    return (struct cs_message_sink){add_message, w};
}

void cs_message_writer_add_transfer(struct cs_message_writer *w, uint32_t rank,
                                    struct cs_message_call call, uint64_t start,
                                    const struct cs_mark *mark)
{
    const struct cs_defs *defs = w->defs;
    const struct cs_message_mark *transfer = &mark->message;
    if (transfer->comm >= defs->comms.count ||
        transfer->peer >= cs_comm_size(defs, &defs->comms.at[transfer->comm]))
        return;
    const enum cs_direction origin = cs_mark_puts(mark) ? CS_SEND : CS_RECV;
    struct cs_message_key key = {.comm = transfer->comm,
                                 .bin = (uint16_t)cs_bin_of(transfer->bytes),
                                 .one_sided = 1,
                                 .calls = {no_call, no_call},
                                 .waiters = {no_call, no_call}};
    key.calls[origin] = call;
    key.ranks[origin] = rank;
    key.ranks[!origin] = cs_comm_rank(defs, &defs->comms.at[transfer->comm], transfer->peer);
    add(w, &key, &(struct cs_message_record){.bytes = transfer->bytes, .sent = start});
}

int cs_message_writer_finish(struct cs_message_writer *w, const struct cs_team *team,
                             struct cs_index_head *head, struct cs_error *err)
{
    if (w->groups.count)
        write_page(w);
    if (cs_team_gather(team, &w->entries, err) < 0)
        return -1;
    struct cs_message_page page;
    for (struct cs_cursor in = cs_cursor_of(&w->entries); cs_left(&in);) {
        cs_get_numbers(&in, &page, sizeof page);
        CS_ADD(head->message_pages, page);
    }
    return 0;
}
