#include "analyzer/collective/classify.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/hash.h"

const char *const cs_class_names[CS_CLASSES] = {"empty", "self", "1->1", "1->N",   "N->1",
                                                "N->N",  "N->M", "none", "unknown"};

const char *const cs_label_names[CS_LABELS] = {
    NULL,          "uniform",     "shift",  "permutation", "block",
    "few-to-many", "many-to-few", "banded", "sparse",      "dense"};

/* Arrays with an element per member, and one more. A member's neighborhood is itself and its
 * receivers. */
enum { SEND_DEGREES, RECV_DEGREES, DIAGONAL, NEIGHBORHOOD_HASHES, NEIGHBORHOOD_SIZES, ARRAYS };

/* What arrives at a member. A run of several adds to `rise` at its start, and takes that back at
 * its end; the many runs of one in a dense row are quicker to add to `own`. */
struct cs_column_sums {
    struct inflow {
        uint64_t bytes, links;
    } own, rise;
};

struct cs_classification {
    struct cs_classifier *classifier;
    const struct cs_matrix *matrix;
    struct cs_matrix_summary facts;
    uint64_t *arrays[ARRAYS];
    uint64_t bins[CS_BINS][2];
    uint64_t received; /* the content hash, from the receivers' side */
    uint64_t pairs;    /* cells off the diagonal */
    uint64_t reduced;  /* what the last member put into a reduction, or UINT64_MAX */
    uint32_t counted;  /* members that have counts */
    uint32_t last_site;
    uint32_t senders, receivers, most_out, most_in;
    uint32_t reach; /* the greatest distance of a link, around the ring */
    uint32_t shift; /* the distance that all links have, or CS_NONE */
};

void cs_classifier_free(struct cs_classifier *c)
{
    free(c->weights.at);
    free(c->scratch.at);
    free(c->columns.at);
    cs_map_free(&c->seen);
    cs_buf_free(&c->bins);
    cs_buf_free(&c->degrees);
    cs_buf_free(&c->sites);
    free(c->current);
}

/* A matrix hashes to the sum of bytes * sender's weight * receiver's weight. With running sums of
 * the weights that takes one step per run, and rows and columns give the same value. */
static void prepare_weights(struct cs_classifier *c, uint32_t size)
{
    if (!c->weights.count) {
        CS_ADD(c->weights, 0);
        CS_ADD(c->weights, 0);
    }
    while (c->weights.count < 2 * ((size_t)size + 1))
        CS_ADD(c->weights,
               c->weights.at[c->weights.count - 2] + (cs_hash_number(c->weights.count, 0) | 1));
}

static uint64_t weight(const struct cs_classification *s, enum cs_direction role, uint32_t first,
                       uint32_t count)
{
    const uint64_t *sums = s->classifier->weights.at + role;
    return sums[2 * ((size_t)first + count)] - sums[2 * (size_t)first];
}

static inline void add_sizes(struct cs_classification *s, uint64_t bytes, uint64_t count)
{
    const unsigned bin = cs_bin_of(bytes);
    s->bins[bin][0] += count;
    s->bins[bin][1] += count * bytes;
}

static uint32_t ring_distance(uint32_t size, uint32_t a, uint32_t b)
{
    const uint32_t apart = a > b ? a - b : b - a;
    return CS_MIN(apart, size - apart);
}

static void note_distances(struct cs_classification *s, uint32_t member, const struct cs_span *span)
{
    const uint32_t size = s->matrix->size, last = span->first + span->count - 1;
    const uint32_t opposite = member + size / 2 - (member + size / 2 >= size ? size : 0);
    s->reach = CS_MAX(s->reach, CS_MAX(ring_distance(size, member, span->first),
                                       ring_distance(size, member, last)));
    s->reach = opposite - span->first < span->count ? size / 2 : s->reach;
    const uint32_t peer = span->first == member ? last : span->first;
    const uint32_t shift = peer - member + (peer < member ? size : 0);
    if (shift)
        s->shift = !s->shift || s->shift == shift ? shift : CS_NONE;
}

static inline void add_to_columns(struct cs_column_sums *columns, struct cs_span span)
{
    struct inflow *start = span.count == 1 ? &columns[span.first].own : &columns[span.first].rise;
    start->bytes += span.bytes;
    start->links++;
    if (span.count > 1) {
        columns[span.first + span.count].rise.bytes -= span.bytes;
        columns[span.first + span.count].rise.links--;
    }
}

static void add_sends(struct cs_classification *s, uint32_t member)
{
    struct cs_matrix_summary *facts = &s->facts;
    const struct cs_row_spans row = cs_matrix_row(s->matrix, member, CS_SEND);
    uint64_t bytes = 0, degree = 0, content = 0, structure = 0;
    uint64_t least = facts->least_nonzero, most = facts->most;
    struct cs_column_sums *const columns = s->classifier->columns.at;
    for (size_t i = 0; i < row.count; i++) {
        const struct cs_span span = row.at[i];
        const uint64_t receivers = weight(s, CS_RECV, span.first, span.count);
        content += span.bytes * receivers;
        structure += receivers;
        bytes += span.bytes * span.count;
        degree += span.count;
        least = CS_MIN(least, span.bytes);
        most = CS_MAX(most, span.bytes);
        add_sizes(s, span.bytes, span.count);
        add_to_columns(columns, span);
    }
    for (size_t i = 0; i < row.count && (s->reach < s->matrix->size / 2 || s->shift != CS_NONE);
         i++)
        note_distances(s, member, &row.at[i]);
    facts->least_nonzero = least;
    facts->most = most;
    const uint64_t own = cs_matrix_cell(s->matrix, member, CS_SEND, member);
    const uint32_t links = (uint32_t)degree - (own > 0),
                   peers = cs_matrix_peers(s->matrix, member).count;
    const uint32_t messages = cs_matrix_messages(s->matrix, member);
    if (degree < messages)
        add_sizes(s, 0, messages - degree);
    facts->content += content * weight(s, CS_SEND, member, 1);
    facts->structure += structure * weight(s, CS_SEND, member, 1);
    facts->bytes += bytes;
    facts->rows++;
    facts->cells += messages;
    facts->nonzero += degree;
    facts->away += bytes - own;
    facts->links += links;
    if (bytes - own > facts->top_sent) {
        facts->top_sent = bytes - own;
        facts->top_sender = cs_matrix_rank(s->matrix, member);
    }
    s->arrays[SEND_DEGREES][degree]++;
    s->arrays[DIAGONAL][member] = own;
    s->arrays[NEIGHBORHOOD_HASHES][member] = structure + (own ? 0 : weight(s, CS_RECV, member, 1));
    s->arrays[NEIGHBORHOOD_SIZES][member] = links + 1ULL;
    s->pairs += peers - !s->matrix->split;
    s->senders += links > 0;
    s->most_out = CS_MAX(s->most_out, links);
}

static void add_receives(struct cs_classification *s, uint32_t member)
{
    const struct cs_row_spans row = cs_matrix_row(s->matrix, member, CS_RECV);
    uint64_t degree = 0, content = 0;
    CS_EACH (span, row) {
        content += span->bytes * weight(s, CS_SEND, span->first, span->count);
        degree += span->count;
    }
    s->received += content * weight(s, CS_RECV, member, 1);
    s->arrays[RECV_DEGREES][degree]++;
}

static void sum_columns(struct cs_classification *s)
{
    struct inflow runs = {0};
    for (uint32_t member = 0; member < s->matrix->size; member++) {
        const uint64_t own = s->arrays[DIAGONAL][member];
        const struct cs_column_sums *column = &s->classifier->columns.at[member];
        const uint64_t bytes = column->own.bytes + (runs.bytes += column->rise.bytes);
        const uint64_t links = column->own.links + (runs.links += column->rise.links);
        s->receivers += links > (own > 0);
        s->most_in = CS_MAX(s->most_in, (uint32_t)links - (own > 0));
        if (bytes - own > s->facts.top_received) {
            s->facts.top_received = bytes - own;
            s->facts.top_receiver = cs_matrix_rank(s->matrix, member);
        }
    }
}

static enum cs_class class_of(const struct cs_classification *s)
{
    const struct cs_matrix_summary *facts = &s->facts;
    if (!facts->links)
        return facts->bytes ? CS_CLASS_SELF : CS_CLASS_EMPTY;
    if (facts->links == s->pairs)
        return CS_CLASS_N_TO_N;
    if (facts->links == 1)
        return CS_CLASS_ONE_TO_ONE;
    return s->senders == 1     ? CS_CLASS_ONE_TO_N
           : s->receivers == 1 ? CS_CLASS_N_TO_ONE
                               : CS_CLASS_N_TO_M;
}

/* Whether the members fall into groups in which all send to all: then each neighborhood belongs to
 * as many members as it has. */
static bool is_block(const struct cs_classification *s)
{
    struct cs_map *missing = &s->classifier->seen;
    cs_map_clear(missing);
    for (uint32_t member = 0; member < s->matrix->size; member++) {
        uint64_t *left = cs_xalloc(cs_map_at(missing, s->arrays[NEIGHBORHOOD_HASHES][member],
                                             s->arrays[NEIGHBORHOOD_SIZES][member]));
        if (--*left == 0)
            cs_map_remove(missing, left);
    }
    return !missing->count;
}

static enum cs_label label_of(const struct cs_classification *s)
{
    const struct cs_matrix_summary *facts = &s->facts;
    if (facts->class == CS_CLASS_N_TO_N)
        return facts->nonzero == facts->cells && facts->least_nonzero == facts->most
                   ? CS_LABEL_UNIFORM
                   : CS_LABEL_DENSE;
    if (facts->class != CS_CLASS_N_TO_M)
        return CS_LABEL_NONE;
    if (s->most_out == 1 && s->most_in == 1)
        return s->shift == CS_NONE ? CS_LABEL_PERMUTATION : CS_LABEL_SHIFT;
    if (is_block(s))
        return CS_LABEL_BLOCK;
    if (s->receivers >= 4 * s->senders)
        return CS_LABEL_FEW_TO_MANY;
    if (s->senders >= 4 * s->receivers)
        return CS_LABEL_MANY_TO_FEW;
    if (4 * (uint64_t)s->reach <= s->matrix->size)
        return CS_LABEL_BANDED;
    return 4 * facts->links <= s->pairs       ? CS_LABEL_SPARSE
           : 4 * facts->links >= 3 * s->pairs ? CS_LABEL_DENSE
                                              : CS_LABEL_NONE;
}

/* Members must name one root; on an intercommunicator, those beside the root name none. */
static bool roots_agree(const struct cs_matrix *matrix)
{
    uint32_t root = CS_NONE;
    for (uint32_t member = 0; member < matrix->size; member++) {
        const uint32_t named = cs_matrix_root(matrix, member);
        if (named != CS_NONE && root != CS_NONE && named != root)
            return false;
        root = named == CS_NONE ? root : named;
    }
    return true;
}

static void put_histograms(struct cs_classification *s, bool with_degrees)
{
    struct cs_classifier *c = s->classifier;
    for (unsigned bin = 0; bin < CS_BINS; bin++)
        if (s->bins[bin][0])
            cs_put_numbers(&c->bins, (uint64_t[]){bin, s->bins[bin][0], s->bins[bin][1]},
                           3 * sizeof(uint64_t));
    for (size_t d = 0; d < 2 && with_degrees; d++) {
        const uint64_t *ranks = s->arrays[SEND_DEGREES + d];
        uint64_t count = 0;
        for (uint32_t degree = 1; degree <= s->matrix->size; degree++)
            count += ranks[degree] > 0;
        cs_put(&c->degrees, count);
        for (uint32_t degree = 1; degree <= s->matrix->size; degree++)
            if (ranks[degree])
                cs_put_numbers(&c->degrees, (uint64_t[]){degree, ranks[degree]},
                               2 * sizeof(uint64_t));
    }
    cs_xalloc_check(!c->bins.failed && !c->degrees.failed && !c->sites.failed);
}

void cs_classify_start(struct cs_classifier *c, const struct cs_matrix *matrix)
{
    const size_t length = (size_t)matrix->size + 1;
    prepare_weights(c, matrix->size);
    cs_xalloc_check(CS_RESERVE(c->scratch, ARRAYS * length) && CS_RESERVE(c->columns, length));
    memset(c->columns.at, 0, length * sizeof *c->columns.at);
    memset(c->scratch.at, 0, ARRAYS * length * sizeof *c->scratch.at);
    c->bins.count = c->degrees.count = c->sites.count = 0;
    cs_map_clear(&c->seen);
    c->current = c->current ? c->current : CS_NEW(struct cs_classification, 1);
    *c->current =
        (struct cs_classification){.classifier = c,
                                   .matrix = matrix,
                                   .facts = {.least_nonzero = UINT64_MAX, .least_size = UINT64_MAX},
                                   .reduced = UINT64_MAX,
                                   .last_site = CS_NONE};
    for (size_t i = 0; i < ARRAYS; i++)
        c->current->arrays[i] = c->scratch.at + i * length;
}

void cs_classify_add_row(struct cs_classifier *c, uint32_t member)
{
    struct cs_classification *s = c->current;
    struct cs_matrix_summary *facts = &s->facts;
    const struct cs_row *row = &s->matrix->rows.at[member];
    const bool matrix = cs_op_has_matrix(s->matrix->op);
    if (!row->present)
        return;
    facts->present++;
    facts->flags |= row->head.flags;
    if (row->head.site != s->last_site && row->head.site != CS_NONE &&
        !cs_map_find(&c->seen, s->last_site = row->head.site)) {
        cs_xalloc(cs_map_add(&c->seen, s->last_site, 0));
        cs_put(&c->sites, s->last_site);
    }
    if (!row->counted) { /* another tool's totals */
        facts->bytes += matrix ? row->head.sent : 0;
        facts->content += row->head.sent * weight(s, CS_SEND, member, 1);
        return;
    }
    s->counted++;
    for (size_t d = 0; d < 2; d++) {
        facts->least_size = CS_MIN(facts->least_size, row->sides[d].least_size);
        facts->most_size = CS_MAX(facts->most_size, row->sides[d].most_size);
    }
    if (matrix) {
        add_sends(s, member);
        add_receives(s, member);
    } else if (cs_row_reduces(s->matrix, row)) {
        const uint64_t bytes = row->sides[CS_SEND].bytes;
        add_sizes(s, bytes, 1);
        facts->payload += bytes;
        facts->content += bytes * weight(s, CS_SEND, member, 1);
        facts->flags |= s->reduced != UINT64_MAX && s->reduced != bytes ? CS_DISAGREES : 0;
        s->reduced = bytes;
    }
}

void cs_classify_finish(struct cs_classifier *c, struct cs_call_shape *shape)
{
    struct cs_classification *s = c->current;
    struct cs_matrix_summary *facts = &s->facts;
    const struct cs_matrix *matrix = s->matrix;
    const bool whole = s->counted == matrix->size && cs_op_has_matrix(matrix->op);
    facts->class = cs_op_has_matrix(matrix->op) ? CS_CLASS_UNKNOWN : CS_CLASS_NONE;
    if (whole) {
        sum_columns(s);
        facts->class = class_of(s);
        facts->label = label_of(s);
    }
    if ((whole && s->received != facts->content) || !roots_agree(matrix))
        facts->flags |= CS_DISAGREES;
    /* Another tool's archive has each member's total of a matrix, but no input of a reduction. */
    const uint64_t sized = matrix->defs->foreign ? facts->present : s->counted;
    if (cs_op_has_matrix(matrix->op) && sized < matrix->size && !facts->bytes)
        facts->flags |= CS_NO_BYTES;
    if (cs_ops[matrix->op].flow > CS_FLOW_BARRIER && s->counted < matrix->size && !facts->payload)
        facts->flags |= CS_NO_PAYLOAD;
    facts->least_nonzero = facts->nonzero ? facts->least_nonzero : 0;
    facts->least_size = CS_MIN(facts->least_size, facts->most_size);
    put_histograms(s, whole);
    facts->pattern = cs_hash(c->degrees.at, c->degrees.count,
                             (uint64_t)matrix->size << 32 | matrix->op << 8 | facts->class);
    shape->facts = *facts;
    shape->bins = cs_cursor_of(&c->bins);
    shape->degrees = cs_cursor_of(&c->degrees);
    shape->sites = cs_cursor_of(&c->sites);
}
