/* Writes the map as text for people. It is here because the capture library prints the map too. */
#include "formats/runtime/links/links.h"

#include <stdio.h>

enum view { NAMES, LETTERS, LATENCIES, BANDWIDTHS };

struct cell {
    char text[32];
};

static struct cell figure(double value, const char *unit)
{
    struct cell cell = {"-"};
    const int decimals = (value < 10) + (value < 100);
    if (value > 0)
        snprintf(cell.text, sizeof cell.text, "%.*f%s", decimals, value, unit);
    return cell;
}

static struct cell latency(struct cs_link_speed speed, bool unit)
{
    return figure((double)speed.latency_ns / 1000, unit ? " us" : "");
}

static struct cell bandwidth(struct cs_link_speed speed, bool unit)
{
    return figure((double)speed.bytes_per_s / (1 << 20), unit ? " MiB/s" : "");
}

static char letter(size_t kind)
{
    static const char letters[CS_LINKS_MAX_KINDS + 1] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+=";
    return letters[kind];
}

static struct cell cell_at(const struct cs_links *map, enum view view, uint32_t a, uint32_t b)
{
    const struct cs_link *link = cs_links_find(map, a, b);
    struct cell cell = {"."};
    if (!link)
        return cell;
    if (view == LATENCIES)
        return latency(link->speed, false);
    if (view == BANDWIDTHS)
        return bandwidth(link->speed, false);
    const char single[] = {letter(link->kind), '\0'};
    snprintf(cell.text, sizeof cell.text, "%s%s",
             view == NAMES ? cs_link_transport(&map->kinds.at[link->kind]) : single,
             link->odd ? "*" : "");
    return cell;
}

static void print_grid(const struct cs_links *map, enum view view, const char *title,
                       struct cs_buf *text)
{
    const uint32_t count = (uint32_t)map->hosts.count;
    const int digits = snprintf(NULL, 0, "%u", count - 1);
    int name_width = (int)strlen("host"), width = digits;
    CS_EACH (host, map->hosts)
        name_width = CS_MAX(name_width, (int)strlen(host->name));
    CS_EACH (link, map->links) {
        const struct cell cell = cell_at(map, view, link->a, link->b);
        width = CS_MAX(width, (int)strlen(cell.text));
    }
    width += view == LETTERS ? 1 : 2;
    cs_buf_printf(text, "\n%s\n  %*s %-*s  ranks |", title, digits, "", name_width, "host");
    for (uint32_t b = 0; b < count; b++)
        cs_buf_printf(text, "%*u", width, b);
    for (uint32_t a = 0; a < count; a++) {
        const struct cs_links_host *host = &map->hosts.at[a];
        cs_buf_printf(text, "\n  %*u %-*s %6u |", digits, a, name_width, host->name, host->ranks);
        for (uint32_t b = 0; b < count; b++)
            cs_buf_printf(text, "%*s", width, cell_at(map, view, a, b).text);
    }
    cs_buf_printf(text, "\n");
}

static const char *evidence_text(const struct cs_link_kind *kind)
{
    static const char *const texts[CS_TRANSPORTS] = {
        [CS_TRANSPORT_UNKNOWN] = "the kernel's TCP counters cannot be read",
        [CS_TRANSPORT_SELF] = "inferred: the host has one rank",
        [CS_TRANSPORT_SHM] = "inferred: same host, and nothing came over TCP",
        [CS_TRANSPORT_TCP] = "observed: the messages came over TCP",
        [CS_TRANSPORT_PART_TCP] = "observed: some of the bytes came over TCP",
        [CS_TRANSPORT_NOT_TCP] = "observed: nothing came over TCP",
        [CS_TRANSPORT_FAILED] = "observed: an MPI error, or no answer in time",
    };
    return kind->evidence == CS_EVIDENCE_REPORTED ? "reported by the MPI library"
                                                  : texts[kind->transport];
}

static void print_kind(const struct cs_link_kind *kind, struct cs_buf *text)
{
    cs_buf_printf(text, "%s %s hosts, %u link%s", cs_link_transport(kind),
                  kind->inside ? "inside" : "between", kind->links, cs_plural(kind->links));
    if (kind->typical.latency_ns)
        cs_buf_printf(text, ": %s, %s", latency(kind->typical, true).text,
                      bandwidth(kind->typical, true).text);
    if (kind->typical.latency_ns && kind->links > 1)
        cs_buf_printf(text, " (at worst %s, %s)", latency(kind->worst, true).text,
                      bandwidth(kind->worst, true).text);
    cs_buf_printf(text, "\n      %s", evidence_text(kind));
    if (kind->library[0])
        cs_buf_printf(text, "; MPI's name: %s", kind->library);
    cs_buf_printf(text, "\n");
}

static void print_subject(const struct cs_links *map, const struct cs_oddity *oddity,
                          struct cs_buf *text)
{
    const struct cs_link *link = &map->links.at[oddity->link];
    const struct cs_links_host *a = &map->hosts.at[link->a], *b = &map->hosts.at[link->b];
    if (oddity->host != CS_NONE)
        cs_buf_printf(text, "%s, on %u links to other hosts", map->hosts.at[oddity->host].name,
                      oddity->links);
    else if (a == b)
        cs_buf_printf(text, "inside %s (ranks %u and %u)", a->name, a->first_rank, a->last_rank);
    else
        cs_buf_printf(text, "between %s and %s (ranks %u and %u)", a->name, b->name, a->first_rank,
                      b->first_rank);
}

void cs_oddity_print(const struct cs_links *map, const struct cs_oddity *oddity,
                     struct cs_buf *text)
{
    const struct cs_link *link = &map->links.at[oddity->link];
    const struct cs_link_kind *usual = &map->kinds.at[oddity->usual];
    const char *transport = cs_link_transport(&map->kinds.at[link->kind]);
    print_subject(map, oddity, text);
    if (link->odd == CS_ODD_FAILED)
        cs_buf_printf(text, ": messages failed, or did not arrive in time");
    else if (link->odd == CS_ODD_TCP_INSIDE)
        cs_buf_printf(text, ": TCP inside a host, where shared memory is expected");
    else if (link->odd == CS_ODD_TRANSPORT)
        cs_buf_printf(text, ": %s, where others use %s", transport, cs_link_transport(usual));
    else
        cs_buf_printf(text, ": slow, %s%s and %s, where %s typically gives %s and %s",
                      oddity->links > 1 ? "such as " : "", latency(link->speed, true).text,
                      bandwidth(link->speed, true).text, transport,
                      latency(usual->typical, true).text, bandwidth(usual->typical, true).text);
}

static void print_oddities(const struct cs_links *map, bool marked, struct cs_buf *text)
{
    if (!map->oddity_count) {
        cs_buf_printf(text, "\nNo odd links.\n");
        return;
    }
    cs_buf_printf(text, "\nOdd links%s\n", marked ? " (* in the table)" : "");
    CS_EACH (oddity, map->oddities) {
        cs_buf_printf(text, "  ");
        cs_oddity_print(map, oddity, text);
        cs_buf_printf(text, "\n");
    }
    if (map->oddity_count > map->oddities.count)
        cs_buf_printf(text, "  and %zu more\n", map->oddity_count - map->oddities.count);
}

void cs_links_print(const struct cs_links *map, struct cs_links_style style, struct cs_buf *text)
{
    const bool whole = map->hosts.count == map->host_count;
    const bool names = whole && map->host_count <= style.names;
    const bool letters = whole && !names && map->host_count <= style.letters;
    cs_buf_printf(text, "Connectivity of %u rank%s on %u host%s (%s)\n", map->ranks,
                  cs_plural(map->ranks), map->host_count, cs_plural(map->host_count), map->library);
    if (cs_links_pairs_probed(map) < cs_links_pairs(map))
        cs_buf_printf(text, "A sample: %" PRIu64 " of %" PRIu64 " pairs of hosts were probed%s.\n",
                      cs_links_pairs_probed(map), cs_links_pairs(map),
                      names || letters ? "; a dot marks the others" : "");
    if (names || letters)
        print_grid(map, names ? NAMES : LETTERS, "Transport", text);
    if (names && map->ranks > 1) {
        print_grid(map, LATENCIES, "Latency (us)", text);
        print_grid(map, BANDWIDTHS, "Bandwidth (MiB/s)", text);
    }
    cs_buf_printf(text, "\n%s\n", letters ? "Key" : "Summary");
    for (size_t k = 0; k < map->kinds.count; k++) {
        cs_buf_printf(text, letters ? "  %c = " : "  ", letter(k));
        print_kind(&map->kinds.at[k], text);
    }
    print_oddities(map, names || letters, text);
}
