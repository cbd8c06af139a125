#include "formats/index/records.h"

static void put_call(struct cs_buf *buf, struct cs_message_call call)
{
    cs_put_ref(buf, call.region);
    cs_put_ref(buf, call.site);
}

static struct cs_message_call get_call(struct cs_cursor *in, const struct cs_defs *defs)
{
    struct cs_message_call call = {.region = cs_get_ref(in, defs->regions.count)};
    call.site = cs_get_ref(in, defs->foreign ? defs->regions.count : defs->sites.count);
    return call;
}

void cs_message_group_put(struct cs_buf *buf, const struct cs_message_group *group)
{
    const struct cs_message_key *key = &group->key;
    cs_put(buf, key->comm);
    cs_put(buf, key->bin);
    cs_put(buf, key->one_sided);
    for (enum cs_direction end = CS_SEND; end <= CS_RECV; end++) {
        cs_put(buf, key->ranks[end]);
        put_call(buf, key->calls[end]);
        put_call(buf, key->waiters[end]);
    }
    cs_put_numbers(buf, &group->sums, sizeof group->sums);
}

struct cs_message_group cs_message_group_get(struct cs_cursor *in, const struct cs_defs *defs)
{
    struct cs_message_group group = {.key.comm = cs_get_below(in, defs->comms.count)};
    group.key.bin = (uint16_t)cs_get_below(in, CS_BINS);
    group.key.one_sided = (uint16_t)cs_get_below(in, 2);
    for (enum cs_direction end = CS_SEND; end <= CS_RECV; end++) {
        group.key.ranks[end] = cs_get_below(in, defs->ranks.count);
        group.key.calls[end] = get_call(in, defs);
        group.key.waiters[end] = get_call(in, defs);
    }
    cs_get_numbers(in, &group.sums, sizeof group.sums);
    return group;
}

void cs_message_record_get(struct cs_cursor *in, size_t groups, struct cs_message_record *record)
{
    const uint32_t tag = cs_get_below(in, 2 * groups);
    record->group = tag >> 1;
    record->sent += (uint64_t)cs_get_signed(in);
    record->bytes = cs_get(in);
    record->waits[CS_RECV] = cs_get(in);
    record->waits[CS_SEND] = tag & 1 ? cs_get(in) : 0;
    record->posted = tag & 1 ? record->sent + (uint64_t)cs_get_signed(in) : 0;
}
