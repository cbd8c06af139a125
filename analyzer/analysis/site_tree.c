#include "analyzer/analysis/site_tree.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/collective/ids.h"
#include "formats/base/hash.h"

/* Node 0 stands above the roots, so 0 can mean "no child" and "no sibling". */
struct node {
    struct cs_site_node row;
    uint32_t parent, first_child, next_sibling;
};

struct building {
    const struct cs_defs *defs;
    struct cs_site_tree_options options;
    CS_ARRAY(struct node) nodes; /* a parent stands before its children */
    struct cs_map by_key;
};

static uint64_t key_of(const struct building *b, uint32_t site, uint32_t level)
{
    const struct cs_frame *frame = cs_site_frame(b->defs, site, level);
    if (!frame) /* another tool's site is a region, and has no caller */
        return level ? CS_NONE : site;
    return b->options.by == CS_GROUP_BY_FUNCTION && *frame->function
               ? cs_hash_text(frame->function, cs_hash_text(frame->module, 0))
               : cs_frame_key(frame);
}

static void add_sum(struct cs_site_node *row, const struct cs_site_sum *sum)
{
    if (!row->stacks++) {
        row->sum = *sum;
        return;
    }
    row->mixed = row->mixed || row->sum.op != sum->op || row->sum.region != sum->region;
    cs_totals_add(&row->sum.totals, &sum->totals);
    row->sum.bytes += sum->bytes;
    row->sum.payload += sum->payload;
    /* Times are lacking only if they are at every site. */
    row->sum.flags =
        ((row->sum.flags | sum->flags) & ~(uint64_t)CS_UNPLACED) | (row->sum.flags & sum->flags);
}

static void add_site(struct building *b, const struct cs_site_sum *sum)
{
    uint32_t level = b->options.by == CS_GROUP_BY_CALLER, parent = 0;
    do {
        const uint64_t key = cs_hash_number(parent, key_of(b, sum->site, level));
        const uint64_t *place = cs_xalloc(cs_map_at(&b->by_key, key, b->nodes.count));
        if (*place == b->nodes.count)
            CS_ADD(b->nodes, (struct node){.row = {.level = level, .frames = 1}, .parent = parent});
        parent = (uint32_t)*place;
        add_sum(&b->nodes.at[parent].row, sum);
    } while (b->options.callers && cs_site_frame(b->defs, sum->site, ++level));
}

/* Joins each node that has all of its parent's calls to that parent. Fills `places` with the nodes
 * that remain, and returns their number. */
static size_t join_common_callers(struct building *b, uint32_t *places)
{
    size_t count = 0;
    for (uint32_t i = 1; i < b->nodes.count; i++) {
        struct node *node = &b->nodes.at[i];
        if (!b->nodes.at[node->parent].row.frames)
            node->parent = b->nodes.at[node->parent].parent;
        struct cs_site_node *parent = &b->nodes.at[node->parent].row;
        if (parent->stacks == node->row.stacks) {
            parent->frames++;
            node->row.frames = 0;
        } else {
            node->row.depth = node->parent ? parent->depth + 1 : 0;
            places[count++] = i;
        }
    }
    return count;
}

/* No node is larger than its parent, so a parent comes before its children. */
static int compare_nodes(const void *a, const void *b, void *data)
{
    const struct building *building = data;
    const uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    const uint64_t first =
                       cs_site_sum_figure(&building->nodes.at[x].row.sum, building->options.order),
                   second =
                       cs_site_sum_figure(&building->nodes.at[y].row.sum, building->options.order);
    return first != second ? CS_ORDER(second, first) : CS_ORDER(x, y);
}

static void list_rows(const struct building *b, struct cs_site_tree *tree)
{
    const struct node *nodes = b->nodes.at;
    for (uint32_t at = nodes[0].first_child; at;) {
        CS_ADD(tree->rows, nodes[at].row);
        if (nodes[at].first_child) {
            at = nodes[at].first_child;
            continue;
        }
        while (at && !nodes[at].next_sibling)
            at = nodes[at].parent;
        at = nodes[at].next_sibling;
    }
}

void cs_site_tree_build(const struct cs_defs *defs, const struct cs_sites *sites,
                        struct cs_site_tree_options options, struct cs_site_tree *tree)
{
    struct building b = {.defs = defs, .options = options};
    CS_ADD(b.nodes, (struct node){0});
    CS_EACH (sum, sites->list)
        add_site(&b, sum);
    uint32_t *places = CS_NEW(uint32_t, b.nodes.count);
    *tree = (struct cs_site_tree){.options = options, .row_count = join_common_callers(&b, places)};
    qsort_r(places, tree->row_count, sizeof *places, compare_nodes, &b);
    for (size_t i = CS_MIN(tree->row_count, options.most); i--;) {
        struct node *node = &b.nodes.at[places[i]], *parent = &b.nodes.at[node->parent];
        node->next_sibling = parent->first_child;
        parent->first_child = places[i];
    }
    list_rows(&b, tree);
    free(places);
    free(b.nodes.at);
    cs_map_free(&b.by_key);
}

void cs_site_tree_free(struct cs_site_tree *tree)
{
    free(tree->rows.at);
    *tree = (struct cs_site_tree){0};
}
