#include "analyzer/query/messages.h"

#include "analyzer/base/xalloc.h"

struct loaded_group {
    struct cs_message_group group;
    bool passes, repeated;
};

struct scan {
    const struct cs_query *query;
    cs_message_visitor *visitor;
    void *data;
    struct cs_map lone_senders; /* the pairs of ranks that have unmatched sends */
    struct cs_buf bytes;
    CS_ARRAY(struct loaded_group) groups; /* of the page at hand */
};

static uint64_t pair_of(const struct cs_message_key *key)
{
    return (uint64_t)key->ranks[CS_SEND] << 32 | key->ranks[CS_RECV];
}

static bool takes_call(const struct cs_query *query, struct cs_message_call call)
{
    if (call.region == CS_NONE)
        return false;
    const uint16_t op = query->defs->regions.at[call.region].op;
    return (!query->filter->by_op || (op < CS_OPS && query->filter->ops[op])) &&
           cs_filter_takes_site(query->filter, call.site);
}

static bool takes_key(const struct cs_query *query, const struct cs_message_key *key)
{
    bool rank = false, call = false;
    for (enum cs_direction end = CS_SEND; end <= CS_RECV; end++) {
        rank = rank || cs_filter_takes_rank(query->filter, key->ranks[end]);
        call = call || takes_call(query, key->calls[end]) || takes_call(query, key->waiters[end]);
    }
    return rank && call && (!query->filter->comms || query->filter->comms[key->comm]);
}

static int fail_malformed(const struct scan *s, struct cs_error *err)
{
    errno = 0;
    return cs_store_fail(&s->query->index->store, err);
}

static int load_groups(struct scan *s, const struct cs_message_page *page, struct cs_error *err)
{
    if (cs_store_read(&s->query->index->store, page->part, page->groups, &s->bytes, err) < 0)
        return -1;
    s->groups.count = 0;
    for (struct cs_cursor in = cs_cursor_of(&s->bytes); cs_left(&in);) {
        const struct cs_message_group group = cs_message_group_get(&in, s->query->defs);
        if (in.failed)
            return fail_malformed(s, err);
        const bool repeated = cs_message_has_only(&group.key, CS_RECV) &&
                              cs_map_find(&s->lone_senders, pair_of(&group.key));
        CS_ADD(s->groups, (struct loaded_group){group, takes_key(s->query, &group.key), repeated});
    }
    return 0;
}

/* Only a trace with unmatched receives needs them. */
static int find_lone_senders(struct scan *s, struct cs_error *err)
{
    uint64_t lone_receives = 0;
    CS_EACH (page, s->query->index->head->message_pages)
        lone_receives += page->lone_receives;
    if (!lone_receives)
        return 0;
    CS_EACH (page, s->query->index->head->message_pages) {
        if (load_groups(s, page, err) < 0)
            return -1;
        CS_EACH (loaded, s->groups)
            if (cs_message_has_only(&loaded->group.key, CS_SEND))
                cs_xalloc(cs_map_at(&s->lone_senders, pair_of(&loaded->group.key), 0));
    }
    return 0;
}

static int visit_records(struct scan *s, const struct cs_message_page *page, struct cs_error *err)
{
    if (cs_store_read(&s->query->index->store, page->part, page->records, &s->bytes, err) < 0)
        return -1;
    struct cs_message_record record = {0};
    for (struct cs_cursor in = cs_cursor_of(&s->bytes); cs_left(&in);) {
        cs_message_record_get(&in, s->groups.count, &record);
        if (in.failed || !s->groups.at)
            return fail_malformed(s, err);
        const struct loaded_group *loaded = &s->groups.at[record.group];
        if (!loaded->passes || !cs_filter_takes_time(s->query->filter, record.sent, record.sent))
            continue;
        const struct cs_message_sums sums = {
            1, record.bytes, {record.waits[CS_SEND], record.waits[CS_RECV]}};
        s->visitor(s->data,
                   &(struct cs_message_batch){&loaded->group.key, sums, loaded->repeated, &record});
    }
    return 0;
}

static int visit_page(struct scan *s, const struct cs_message_page *page, enum cs_depth depth,
                      struct cs_error *err)
{
    const struct cs_filter *filter = s->query->filter;
    if (!cs_filter_takes_time(filter, page->start, page->end))
        return 0;
    if (load_groups(s, page, err) < 0)
        return -1;
    if (depth == CS_WITH_CALLS || !cs_filter_takes_time(filter, page->start, page->start) ||
        !cs_filter_takes_time(filter, page->end, page->end))
        return visit_records(s, page, err);
    CS_EACH (loaded, s->groups)
        if (loaded->passes)
            s->visitor(s->data, &(struct cs_message_batch){&loaded->group.key, loaded->group.sums,
                                                           loaded->repeated, NULL});
    return 0;
}

int cs_scan_messages(const struct cs_query *query, enum cs_depth depth, cs_message_visitor *visitor,
                     void *data, struct cs_error *err)
{
    /* Only collectives have numbers and patterns. */
    if (query->filter->calls.count || query->filter->classes)
        return 0;
    const struct cs_index_head *head = query->index->head;
    struct scan s = {.query = query, .visitor = visitor, .data = data};
    int status = find_lone_senders(&s, err);
    for (size_t i = 0; i < head->message_pages.count && status == 0; i++)
        status = visit_page(&s, &head->message_pages.at[i], depth, err);
    cs_map_free(&s.lone_senders);
    cs_buf_free(&s.bytes);
    free(s.groups.at);
    return status;
}

bool cs_messages_recorded(const struct cs_index *index)
{
    CS_EACH (page, index->head->message_pages)
        if (page->messages)
            return true;
    return cs_defs_property(index->defs, CS_PROPERTY_P2P) &&
           !cs_defs_property(index->defs, CS_PROPERTY_OPS);
}
