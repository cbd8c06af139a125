/* The connectivity map without MPI: its plan, its verdicts, its text and its encoding. */
#include "analyzer/report/links.h"
#include "formats/base/hash.h"
#include "formats/runtime/links/plan.h"

#include <setjmp.h>

#include <cmocka.h>

enum { SHM, FABRIC, TCP, TCP_INSIDE, FAILED };

static const struct cs_link_kind kinds[] = {
    [SHM] = {CS_TRANSPORT_SHM, CS_EVIDENCE_INFERRED, .inside = true},
    [FABRIC] = {CS_TRANSPORT_NOT_TCP, CS_EVIDENCE_REPORTED, .library = "openib"},
    [TCP] = {CS_TRANSPORT_TCP, CS_EVIDENCE_OBSERVED, .inside = false},
    [TCP_INSIDE] = {CS_TRANSPORT_TCP, CS_EVIDENCE_OBSERVED, .inside = true},
    [FAILED] = {CS_TRANSPORT_FAILED, CS_EVIDENCE_OBSERVED, .inside = false},
};

static struct cs_error err;

/* Hosts n0, n1, ... of four ranks, with shared memory inside and a fabric between them. */
static struct cs_links healthy(uint32_t hosts, int name_digits)
{
    struct cs_links map = {.library = "Some MPI"};
    struct cs_links_plan plan = {0};
    assert_int_equal(cs_links_plan(&plan, hosts, &CS_LINKS_OPTIONS, &err), 0);
    for (uint32_t h = 0; h < hosts; h++) {
        struct cs_links_host host = {"", h, 4 * h, 4 * h + 3, 4};
        snprintf(host.name, sizeof host.name, "n%0*u", name_digits, h);
        assert_true(CS_PUSH(map.hosts, host));
    }
    for (size_t k = 0; k < CS_COUNT(kinds); k++)
        assert_true(CS_PUSH(map.kinds, kinds[k]));
    CS_EACH (meeting, plan) {
        const uint64_t noise = cs_hash_number(meeting->a, meeting->b) % 1000;
        const struct cs_link link = {meeting->a, meeting->b,
                                     meeting->a == meeting->b ? SHM : FABRIC,
                                     .speed = {1000 + noise, (1000 + noise) << 23}};
        assert_true(CS_PUSH(map.links, link));
    }
    CS_SORT(map.links, cs_link_compare);
    free(plan.at);
    return map;
}

static struct cs_link *link_of(struct cs_links *map, uint32_t a, uint32_t b)
{
    return &map->links.at[cs_links_find(map, a, b) - map->links.at];
}

static bool leaves(const struct cs_link *link, uint32_t host)
{
    return (link->a == host) != (link->b == host);
}

static void judge(struct cs_links *map)
{
    assert_int_equal(cs_links_judge(map, CS_LINKS_OPTIONS.slow, &err), 0);
}

static void expect_text(const struct cs_links *map, const char *part, bool present)
{
    struct cs_buf text = {0};
    cs_links_print(map, CS_LINKS_STYLE, &text);
    if ((strstr(cs_buf_text(&text), part) != NULL) != present)
        fail_msg("'%s' in:\n%s", part, cs_buf_text(&text));
    cs_buf_free(&text);
}

/* Releases the map. */
static void expect_only(struct cs_links *map, const char *sentence)
{
    judge(map);
    assert_int_equal(map->oddity_count, 1);
    expect_text(map, sentence, true);
    cs_links_free(map);
}

static void check_plan(uint32_t hosts)
{
    enum { MOST = 100 };
    bool met[MOST][MOST] = {0};
    uint32_t free_from[MOST] = {0}, peers[MOST] = {0};
    struct cs_links_plan plan = {0};
    assert_int_equal(cs_links_plan(&plan, hosts, &CS_LINKS_OPTIONS, &err), 0);
    CS_EACH (m, plan) {
        assert_true(m->a <= m->b && m->b < hosts && !met[m->a][m->b]);
        assert_true(m->round >= free_from[m->a] && m->round >= free_from[m->b]);
        assert_true(m->round <= (hosts <= 36 ? hosts : 8));
        met[m->a][m->b] = true;
        free_from[m->a] = free_from[m->b] = m->round + 1;
        peers[m->a] += m->a != m->b;
        peers[m->b] += m->a != m->b;
    }
    for (uint32_t h = 0; h < hosts; h++) {
        assert_true(met[h][h]);
        assert_in_range(peers[h], hosts <= 36 ? hosts - 1 : 7, hosts <= 36 ? hosts - 1 : 8);
    }
    free(plan.at);
}

static void plans_are_disjoint_and_complete_or_sampled(void **state CS_UNUSED)
{
    for (uint32_t hosts = 1; hosts <= 100; hosts++)
        check_plan(hosts);
    struct cs_links_plan plan = {0};
    const struct cs_links_options all = {.all_pairs = 10000};
    assert_int_equal(cs_links_plan(&plan, 10000, &all, &err), -1);
    assert_non_null(strstr(err.text, "fewer peers"));
}

static void the_table_shrinks_with_the_job(void **state CS_UNUSED)
{
    for (uint32_t hosts = 2; hosts <= 38; hosts++) {
        struct cs_links map = healthy(hosts, 1);
        judge(&map);
        expect_text(&map, "shm  openib", hosts <= 12);
        expect_text(&map, "|  A  B  B", hosts > 12 && hosts <= 36);
        expect_text(&map, "B = openib between hosts", hosts > 12 && hosts <= 36);
        expect_text(&map, "A sample", hosts > 36);
        expect_text(&map, "No odd links", true);
        cs_links_free(&map);
    }
}

static void the_host_at_fault_is_named(void **state CS_UNUSED)
{
    static const uint32_t sizes[] = {3, 4, 5, 36, 37, 1000};
    for (size_t i = 0; i < CS_COUNT(sizes); i++) {
        for (int fault = 0; fault < 3; fault++) {
            struct cs_links map = healthy(sizes[i], 1);
            CS_EACH (link, map.links) {
                if (leaves(link, 1) && fault == 0)
                    link->speed.bytes_per_s /= 10;
                else if (leaves(link, 1))
                    link->kind = fault == 1 ? TCP : FAILED;
            }
            judge(&map);
            expect_text(&map, "  n1, on ", true);
            expect_only(&map, (const char *[]){"hosts: slow", "hosts: tcp, where others use openib",
                                               "hosts: messages failed"}[fault]);
        }
    }
}

static void single_links_are_named(void **state CS_UNUSED)
{
    struct cs_links map = healthy(6, 1);
    link_of(&map, 2, 4)->kind = TCP;
    expect_only(&map, "between n2 and n4 (ranks 8 and 16): tcp, where others use openib");
    map = healthy(6, 1);
    link_of(&map, 0, 5)->speed.latency_ns = 50000;
    expect_only(&map, "between n0 and n5 (ranks 0 and 20): slow, 50.0 us");
    map = healthy(6, 1);
    link_of(&map, 3, 3)->kind = TCP_INSIDE;
    link_of(&map, 0, 5)->speed.latency_ns =
        8000; /* several times the rest, but within the margin */
    expect_only(&map, "inside n3 (ranks 12 and 15): TCP inside a host");
}

static void spoil(struct cs_links *map, uint64_t seed)
{
    CS_EACH (link, map->links) {
        const uint64_t dice = cs_hash_number(link->a * 65536U + link->b, seed) % 16;
        if (dice == 0)
            link->kind = link->a == link->b ? TCP_INSIDE : TCP;
        else if (dice == 1 && link->a != link->b)
            link->kind = FAILED;
        else if (dice == 2)
            link->speed.bytes_per_s /= 100;
    }
    judge(map);
}

static struct cs_buf report(const struct cs_links *map, enum cs_format format)
{
    struct cs_out out = {.format = format};
    cs_links_report(&out, map, CS_LINKS_STYLE);
    assert_int_equal(cs_out_finish(&out, &err), 0);
    return out.buf;
}

static void expect_same(const struct cs_links *a, const struct cs_links *b, enum cs_format format)
{
    struct cs_buf left = report(a, format), right = report(b, format);
    assert_string_equal(cs_buf_text(&left), cs_buf_text(&right));
    cs_buf_free(&left);
    cs_buf_free(&right);
}

static void stored_maps_fit_and_read_back(void **state CS_UNUSED)
{
    static const uint32_t sizes[] = {1, 2, 3, 12, 36, 37, 400, 1000, 20000};
    for (size_t i = 0; i < CS_COUNT(sizes); i++) {
        struct cs_links map = healthy(sizes[i], 63), back;
        spoil(&map, i);
        struct cs_buf text = {0};
        cs_links_encode(&map, &text);
        assert_in_range(text.count, 1, CS_LINKS_MAX_TEXT - 1);
        assert_int_equal(cs_links_decode(cs_buf_text(&text), &back, &err), 0);
        expect_same(&map, &back, CS_TEXT);
        if (sizes[i] <= 400)
            expect_same(&map, &back, CS_JSON);
        else
            assert_in_range(back.hosts.count, 400, sizes[i] - 1);
        cs_buf_free(&text);
        cs_links_free(&map);
        cs_links_free(&back);
    }
}

/* Whatever is accepted must be safe to show. */
static bool accepted(const char *text)
{
    struct cs_links map;
    if (cs_links_decode(text, &map, &err) < 0) {
        assert_non_null(strstr(err.text, "connectivity map"));
        assert_null(map.hosts.at);
        return false;
    }
    for (enum cs_format format = CS_TEXT; format <= CS_CSV; format++)
        free(report(&map, format).at);
    cs_links_free(&map);
    return true;
}

static void damaged_maps_are_refused(void **state CS_UNUSED)
{
    struct cs_links map = healthy(5, 1);
    spoil(&map, 7);
    assert_true(map.oddities.count);
    struct cs_buf good = {0};
    cs_links_encode(&map, &good);
    char *text = strdup(cs_buf_text(&good));
    for (size_t cut = good.count; cut-- > 0;) {
        text[cut] = '\0';
        assert_false(accepted(text));
    }
    for (uint64_t seed = 0; seed < 5000; seed++) {
        memcpy(text, good.at, good.count);
        for (uint64_t i = 0; i <= seed % 3; i++) {
            const uint64_t dice = cs_hash_number(i, seed);
            text[(dice & 0xffff) * good.count >> 16] = (char)('0' + (dice >> 32) % 75);
        }
        accepted(text);
    }
    cs_buf_printf(&good, "AAAA");
    assert_false(accepted(cs_buf_text(&good)));
    good.count = 0;
    map.hosts.at[0].name[0] = '\033';
    cs_links_encode(&map, &good);
    assert_false(accepted(cs_buf_text(&good)));
    free(text);
    cs_buf_free(&good);
    cs_links_free(&map);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plans_are_disjoint_and_complete_or_sampled),
        cmocka_unit_test(the_table_shrinks_with_the_job),
        cmocka_unit_test(the_host_at_fault_is_named),
        cmocka_unit_test(single_links_are_named),
        cmocka_unit_test(stored_maps_fit_and_read_back),
        cmocka_unit_test(damaged_maps_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
