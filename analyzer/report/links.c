#include "analyzer/report/links.h"

#include "analyzer/base/xalloc.h"

/* With more hosts the matrix is left out, since few pairs are probed. "links" still lists those. */
enum { MAX_MATRIX_HOSTS = 1024 };

static void write_text(struct cs_out *out, const struct cs_links *map, struct cs_links_style style)
{
    struct cs_buf text = {0};
    cs_links_print(map, style, &text);
    const char *line = cs_buf_text(&text);
    cs_xalloc_check(!text.failed);
    for (const char *end; (end = strchr(line, '\n')); line = end + 1)
        cs_out_say(out, "%.*s", (int)(end - line), line);
    cs_buf_free(&text);
}

static void write_matrix(struct cs_out *out, const struct cs_links *map)
{
    if (map->hosts.count > MAX_MATRIX_HOSTS) {
        cs_out_field(out, "transport", NULL, cs_unknown());
        return;
    }
    cs_out_array(out, "transport");
    for (uint32_t a = 0; a < map->hosts.count; a++) {
        cs_out_array(out, NULL);
        for (uint32_t b = 0; b < map->hosts.count; b++) {
            const struct cs_link *link = cs_links_find(map, a, b);
            cs_out_field(out, NULL, NULL,
                         cs_text(link ? cs_link_transport(&map->kinds.at[link->kind]) : NULL));
        }
        cs_out_close(out);
    }
    cs_out_close(out);
}

static struct cs_value latency(struct cs_link_speed speed)
{
    return cs_if(speed.latency_ns, cs_ns(speed.latency_ns));
}

static struct cs_value bandwidth(struct cs_link_speed speed)
{
    return cs_if(speed.latency_ns, cs_rate((double)speed.bytes_per_s));
}

#define KIND_COLUMNS "transport|evidence|library_name"
#define KIND_VALUES(kind)                                                                          \
    cs_text(cs_link_transport(kind)), cs_text(cs_evidence_name((kind)->evidence)),                 \
        cs_if((kind)->library[0], cs_text((kind)->library))

static void write_links(struct cs_out *out, const struct cs_links *map)
{
    cs_out_table(out, "links", NULL,
                 "a|b|host_a|host_b|rank_a|rank_b|" KIND_COLUMNS "|latency_s|bytes_per_s|odd");
    CS_EACH (link, map->links) {
        const struct cs_links_host *a = &map->hosts.at[link->a], *b = &map->hosts.at[link->b];
        CS_ROW(out, cs_id(link->a), cs_id(link->b), cs_text(a->name), cs_text(b->name),
               cs_id(a->first_rank), cs_id(a == b ? b->last_rank : b->first_rank),
               KIND_VALUES(&map->kinds.at[link->kind]), latency(link->speed),
               bandwidth(link->speed), cs_text(cs_odd_name(link->odd)));
    }
    cs_out_table_end(out);
}

static void write_hosts(struct cs_out *out, const struct cs_links *map)
{
    cs_out_table(out, "host_ranks", NULL, "host|number|ranks|first_rank|last_rank");
    CS_EACH (host, map->hosts)
        CS_ROW(out, cs_text(host->name), cs_id(host->number), cs_count(host->ranks),
               cs_id(host->first_rank), cs_id(host->last_rank));
    cs_out_table_end(out);
}

static void write_kinds(struct cs_out *out, const struct cs_links *map)
{
    cs_out_table(out, "kinds", NULL,
                 KIND_COLUMNS "|inside|links|latency_s|bytes_per_s|worst_latency_s|"
                              "worst_bytes_per_s");
    CS_EACH (kind, map->kinds)
        CS_ROW(out, KIND_VALUES(kind), cs_flag(kind->inside), cs_count(kind->links),
               latency(kind->typical), bandwidth(kind->typical), latency(kind->worst),
               bandwidth(kind->worst));
    cs_out_table_end(out);
}

static void write_oddities(struct cs_out *out, const struct cs_links *map)
{
    struct cs_buf text = {0};
    cs_out_table(out, "odd", NULL, "reason|host|a|b|links|text");
    CS_EACH (oddity, map->oddities) {
        const struct cs_link *link = &map->links.at[oddity->link];
        text.count = 0;
        cs_oddity_print(map, oddity, &text);
        cs_xalloc_check(!text.failed);
        CS_ROW(out, cs_text(cs_odd_name(link->odd)),
               cs_if(oddity->host != CS_NONE, cs_id(oddity->host)), cs_id(link->a), cs_id(link->b),
               cs_count(oddity->links), cs_text(cs_buf_text(&text)));
    }
    cs_out_table_end(out);
    cs_buf_free(&text);
}

void cs_links_report(struct cs_out *out, const struct cs_links *map, struct cs_links_style style)
{
    if (out->format == CS_TEXT) {
        write_text(out, map, style);
        return;
    }
    cs_out_field(out, "library", NULL, cs_text(map->library));
    cs_out_field(out, "ranks", NULL, cs_count(map->ranks));
    cs_out_field(out, "host_count", NULL, cs_count(map->host_count));
    cs_out_field(out, "pairs", NULL, cs_count(cs_links_pairs(map)));
    cs_out_field(out, "pairs_probed", NULL, cs_count(cs_links_pairs_probed(map)));
    cs_out_field(out, "odd_count", NULL, cs_count(map->oddity_count));
    cs_out_array(out, "hosts");
    CS_EACH (host, map->hosts)
        cs_out_field(out, NULL, NULL, cs_text(host->name));
    cs_out_close(out);
    write_matrix(out, map);
    write_links(out, map);
    write_hosts(out, map);
    write_kinds(out, map);
    write_oddities(out, map);
}
