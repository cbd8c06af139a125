/* The stored map: a tag, then numbers and texts in Base64. See doc/connectivity.md. */
#include "formats/runtime/links/links.h"

#include "formats/base/base64.h"

static const char tag[] = "links1:";

enum { MAX_BYTES = (CS_LINKS_MAX_TEXT - sizeof tag) / 4 * 3 };

/* The part of a map that is stored: each host's and link's new position, or CS_NONE. */
struct choice {
    uint32_t *hosts, *links;
    uint32_t host_count, link_count;
};

static uint32_t number_chosen(uint32_t *positions, size_t count)
{
    uint32_t next = 0;
    for (size_t i = 0; i < count; i++)
        positions[i] = positions[i] ? next++ : CS_NONE;
    return next;
}

/* Chooses the first hosts with the links among them, and whatever the oddities refer to. */
static void choose(const struct cs_links *map, size_t first, struct choice *choice)
{
    for (size_t i = 0; i < map->hosts.count; i++)
        choice->hosts[i] = i < first;
    for (size_t i = 0; i < map->links.count; i++)
        choice->links[i] = map->links.at[i].b < first;
    CS_EACH (oddity, map->oddities) {
        const struct cs_link *link = &map->links.at[oddity->link];
        choice->links[oddity->link] = choice->hosts[link->a] = choice->hosts[link->b] = true;
    }
    choice->host_count = number_chosen(choice->hosts, map->hosts.count);
    choice->link_count = number_chosen(choice->links, map->links.count);
}

#define PUT(buf, ...)                                                                              \
    cs_put_numbers(buf, (const uint64_t[]){__VA_ARGS__}, sizeof((const uint64_t[]){__VA_ARGS__}))

static void put_map(struct cs_buf *buf, const struct cs_links *map, const struct choice *choice)
{
    cs_put_text(buf, map->library);
    PUT(buf, map->ranks, map->host_count, map->link_count, map->oddity_count, choice->host_count);
    CS_EACH (host, map->hosts) {
        if (choice->hosts[host - map->hosts.at] == CS_NONE)
            continue;
        cs_put_text(buf, host->name);
        PUT(buf, host->number, host->first_rank, host->last_rank, host->ranks);
    }
    cs_put(buf, map->kinds.count);
    CS_EACH (kind, map->kinds) {
        cs_put_text(buf, kind->library);
        PUT(buf, kind->transport, kind->evidence, kind->inside, kind->links,
            kind->typical.latency_ns, kind->typical.bytes_per_s, kind->worst.latency_ns,
            kind->worst.bytes_per_s);
    }
    cs_put(buf, choice->link_count);
    CS_EACH (link, map->links)
        if (choice->links[link - map->links.at] != CS_NONE)
            PUT(buf, choice->hosts[link->a], choice->hosts[link->b], link->kind, link->odd,
                link->speed.latency_ns, link->speed.bytes_per_s);
    cs_put(buf, map->oddities.count);
    CS_EACH (oddity, map->oddities) {
        PUT(buf, choice->links[oddity->link], oddity->links, oddity->usual);
        cs_put_ref(buf, oddity->host == CS_NONE ? CS_NONE : choice->hosts[oddity->host]);
    }
}

void cs_links_encode(const struct cs_links *map, struct cs_buf *text)
{
    struct choice choice = {.hosts = calloc(map->hosts.count + 1, sizeof *choice.hosts),
                            .links = calloc(map->links.count + 1, sizeof *choice.links)};
    struct cs_buf bytes = {.failed = !choice.hosts || !choice.links};
    /* This ends, since the kinds and oddities alone take less than a third of the room. */
    for (size_t first = map->hosts.count; !bytes.failed; first = first * 3 / 4) {
        choose(map, first, &choice);
        bytes.count = 0;
        put_map(&bytes, map, &choice);
        if (bytes.count <= MAX_BYTES)
            break;
    }
    cs_buf_printf(text, "%s", tag);
    cs_base64_put(text, bytes.at, bytes.count);
    text->failed |= bytes.failed;
    cs_buf_free(&bytes);
    free(choice.hosts);
    free(choice.links);
}

static void require(struct cs_cursor *in, bool condition)
{
    if (!condition)
        cs_cursor_fail(in);
}

static void get_name(struct cs_cursor *in, char *name, size_t size)
{
    const char *stored = cs_get_text(in);
    cs_links_copy_name(name, size, stored, size);
    require(in, strcmp(name, stored) == 0);
}

static struct cs_link_speed get_speed(struct cs_cursor *in)
{
    const uint64_t latency_ns = cs_get(in), bytes_per_s = cs_get(in);
    require(in, latency_ns <= INT64_MAX && bytes_per_s <= INT64_MAX);
    return (struct cs_link_speed){latency_ns, bytes_per_s};
}

/* The next four functions return false when memory is out, and fail the cursor on bad data. */

static bool get_hosts(struct cs_cursor *in, struct cs_links *map)
{
    for (uint32_t i = 0, count = cs_get_count(in); i < count && !in->failed; i++) {
        struct cs_links_host host = {0};
        get_name(in, host.name, sizeof host.name);
        host.number = cs_get_below(in, map->host_count);
        host.first_rank = cs_get_below(in, map->ranks);
        host.last_rank = cs_get_below(in, map->ranks);
        host.ranks = cs_get_below(in, map->ranks + 1);
        require(in, host.ranks && host.first_rank + host.ranks - 1 <= host.last_rank &&
                        (!i || map->hosts.at[i - 1].number < host.number));
        if (!CS_PUSH(map->hosts, host))
            return false;
    }
    return true;
}

static bool get_kinds(struct cs_cursor *in, struct cs_links *map)
{
    uint64_t links = 0;
    for (uint32_t left = cs_get_below(in, CS_LINKS_MAX_KINDS + 1); left; left--) {
        struct cs_link_kind kind = {0};
        get_name(in, kind.library, sizeof kind.library);
        kind.transport = cs_get_below(in, CS_TRANSPORTS);
        kind.evidence = cs_get_below(in, CS_EVIDENCES);
        kind.inside = cs_get_below(in, 2);
        links += kind.links = cs_get_below(in, UINT32_MAX);
        kind.typical = get_speed(in);
        kind.worst = get_speed(in);
        if (!CS_PUSH(map->kinds, kind))
            return false;
    }
    require(in, links == map->link_count);
    return true;
}

static bool get_links(struct cs_cursor *in, struct cs_links *map)
{
    for (uint32_t i = 0, count = cs_get_count(in); i < count && !in->failed; i++) {
        struct cs_link link = {0};
        link.a = cs_get_below(in, map->hosts.count);
        link.b = cs_get_below(in, map->hosts.count);
        link.kind = cs_get_below(in, map->kinds.count);
        link.odd = cs_get_below(in, CS_ODDS);
        link.speed = get_speed(in);
        require(in, !in->failed && link.a <= link.b && i < map->link_count &&
                        map->kinds.at[link.kind].inside == (link.a == link.b) &&
                        (!i || cs_link_compare(&map->links.at[i - 1], &link) < 0));
        if (!CS_PUSH(map->links, link))
            return false;
    }
    return true;
}

static bool get_oddities(struct cs_cursor *in, struct cs_links *map)
{
    const uint32_t most = CS_MIN(map->oddity_count, CS_ODDS * CS_LINKS_MAX_LISTED);
    for (uint32_t left = cs_get_below(in, most + 1); left; left--) {
        struct cs_oddity oddity;
        oddity.link = cs_get_below(in, map->links.count);
        oddity.links = cs_get_below(in, map->host_count + 1);
        oddity.usual = cs_get_below(in, map->kinds.count);
        oddity.host = cs_get_ref(in, map->hosts.count);
        if (in->failed)
            break;
        const struct cs_link *link = &map->links.at[oddity.link];
        require(in,
                link->odd && oddity.links &&
                    (oddity.host == CS_NONE || oddity.host == link->a || oddity.host == link->b));
        if (!CS_PUSH(map->oddities, oddity))
            return false;
    }
    return true;
}

static bool get_map(struct cs_cursor *in, struct cs_links *map)
{
    get_name(in, map->library, sizeof map->library);
    map->ranks = cs_get_below(in, CS_MAX_RANKS + 1);
    map->host_count = cs_get_below(in, map->ranks + 1);
    map->link_count = cs_get_below(in, map->host_count + cs_links_pairs(map) + 1);
    map->oddity_count = cs_get_below(in, (uint64_t)map->link_count + map->host_count + 1);
    require(in, map->host_count && map->link_count >= map->host_count);
    return get_hosts(in, map) && get_kinds(in, map) && get_links(in, map) && get_oddities(in, map);
}

int cs_links_decode(const char *text, struct cs_links *map, struct cs_error *err)
{
    *map = (struct cs_links){0};
    if (strncmp(text, tag, strlen(tag)) != 0)
        return cs_fail(err, "the connectivity map is in an unknown format");
    struct cs_buf bytes = {0};
    const bool readable = strnlen(text, CS_LINKS_MAX_TEXT) < CS_LINKS_MAX_TEXT &&
                          cs_base64_get(text + strlen(tag), &bytes);
    struct cs_cursor in = cs_cursor_of(&bytes);
    require(&in, readable);
    int status = 0;
    if (bytes.failed || !get_map(&in, map))
        status = cs_fail_memory(err);
    else if (in.failed || cs_left(&in))
        status = cs_fail(err, "the connectivity map is damaged");
    cs_buf_free(&bytes);
    if (status < 0)
        cs_links_free(map);
    return status;
}
