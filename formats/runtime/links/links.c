#include "formats/runtime/links/links.h"

void cs_links_free(struct cs_links *map)
{
    free(map->hosts.at);
    free(map->kinds.at);
    free(map->links.at);
    free(map->oddities.at);
    *map = (struct cs_links){0};
}

int cs_link_compare(const void *x, const void *y)
{
    const struct cs_link *left = x, *right = y;
    return left->a != right->a ? CS_ORDER(left->a, right->a) : CS_ORDER(left->b, right->b);
}

const struct cs_link *cs_links_find(const struct cs_links *map, uint32_t a, uint32_t b)
{
    const struct cs_link key = {.a = CS_MIN(a, b), .b = CS_MAX(a, b)};
    if (!map->links.count)
        return NULL;
    return bsearch(&key, map->links.at, map->links.count, sizeof key, cs_link_compare);
}

/* Every host has one link to itself. */
uint64_t cs_links_pairs_probed(const struct cs_links *map)
{
    return map->link_count - map->host_count;
}

uint64_t cs_links_pairs(const struct cs_links *map)
{
    return (uint64_t)map->host_count * (map->host_count - 1) / 2;
}

const char *cs_link_transport(const struct cs_link_kind *kind)
{
    static const char *const names[CS_TRANSPORTS] = {"unknown",  "self",    "shm",   "tcp",
                                                     "part-tcp", "not-tcp", "failed"};
    const bool named = kind->transport == CS_TRANSPORT_NOT_TCP && kind->library[0];
    return named ? kind->library : names[kind->transport];
}

const char *cs_evidence_name(enum cs_evidence evidence)
{
    static const char *const names[CS_EVIDENCES] = {NULL, "observed", "inferred", "reported"};
    return names[evidence];
}

const char *cs_odd_name(enum cs_odd odd)
{
    static const char *const names[CS_ODDS] = {NULL, "failed", "tcp-inside", "transport", "slow"};
    return names[odd];
}

void cs_links_copy_name(char *to, size_t size, const char *name, size_t length)
{
    length = strnlen(name, CS_MIN(length, size - 1));
    for (size_t i = 0; i < length; i++)
        to[i] = name[i] >= ' ' && name[i] <= '~' ? name[i] : '?';
    to[length] = '\0';
}
