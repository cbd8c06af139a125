/* Count files: the compact ones, and those of one call. */
#include "formats/profiler/dataset.h"

#include "formats/model/description.h"

enum { MOST_DIGITS = 14 };
#define MOST_BLOCK_BYTES (CS_MAX_BLOCK_BYTES - 1)

/* One matrix that is being read. */
struct matrix {
    uint32_t op, size;
    enum cs_direction direction;
    uint64_t type_size;
    size_t rows; /* as in cs_dataset_call */
};

/* Reads the rest of the line into set->values. Nearly all of a data set passes through here. */
static void read_values(struct cs_dataset *set, struct cs_lines *in)
{
    set->values.count = 0;
    if (!cs_lines_check_memory(in, CS_RESERVE(set->values, strlen(in->at) / 2 + 1)))
        return;
    int64_t *to = set->values.at;
    for (const char *at = in->at; *at;) {
        const char *const start = at;
        uint64_t value = 0;
        for (unsigned digit; (digit = (unsigned char)*at - (unsigned)'0') < 10; at++)
            value = 10 * value + digit;
        if (CS_UNLIKELY(at == start || at - start > MOST_DIGITS)) {
            in->at = start;
            cs_lines_fail_expected(in, "a count");
            return;
        }
        *to++ = (int64_t)value;
        while (*at == ' ' || *at == '\t')
            at++;
    }
    set->values.count = (size_t)(to - set->values.at);
}

static bool check_width(struct cs_dataset *set, struct cs_lines *in, uint32_t width)
{
    if (in->ended)
        return cs_lines_fail_expected(in, "a row of counts");
    return set->values.count == width ||
           cs_lines_fail(in, "the row has %zu counts, but should have %" PRIu32, set->values.count,
                         width);
}

/* Keeps a row of `width` counts, where one stands for the same to all. Returns its number. */
static uint32_t keep_row(struct cs_dataset *set, struct cs_lines *in, const struct matrix *matrix,
                         const int64_t *counts, uint32_t width)
{
    uint64_t sum = 0, most = 0, bytes;
    for (size_t i = 0; i < width; i++) {
        sum += (uint64_t)counts[i];
        most = CS_MAX(most, (uint64_t)counts[i]);
    }
    if (most > MOST_BLOCK_BYTES / CS_MAX(matrix->type_size, 1) ||
        __builtin_mul_overflow(most * matrix->type_size, matrix->size, &bytes))
        return cs_lines_fail(in, "the count %" PRIu64 " is too large", most);
    const struct cs_side side = {
        .blocks = matrix->size,
        .peers.step = 1,
        .sizes.first = (int64_t)matrix->type_size,
        .counts = {.array = width > 1 ? counts : NULL, .first = counts[0], .width = 8}};
    set->scratch.count = 0;
    cs_body_put(&set->scratch, &(struct cs_side){0}, &side);
    const struct cs_cursor coded = cs_body_side(cs_cursor_of(&set->scratch), CS_RECV);
    const struct cs_dataset_row row = {set->sides.count, cs_left(&coded),
                                       width > 1 ? sum * matrix->type_size : bytes};
    cs_put_bytes(&set->sides, coded.at, row.size);
    cs_lines_check_memory(in, !set->scratch.failed && !set->sides.failed &&
                                  set->rows.count < CS_NONE && CS_PUSH(set->rows, row));
    return (uint32_t)set->rows.count - 1;
}

/* Keeps the line that read_values() has read. */
static uint32_t keep_line(struct cs_dataset *set, struct cs_lines *in, const struct matrix *matrix)
{
    const uint32_t width = cs_profiler_width(matrix->op, matrix->direction, matrix->size);
    return check_width(set, in, width) ? keep_row(set, in, matrix, set->values.at, width) : CS_NONE;
}

/* The members' rows, all CS_NONE; valid until the next matrix starts. NULL after a fault. */
static uint32_t *start_matrix(struct cs_dataset *set, struct cs_lines *in, struct matrix *matrix)
{
    if (in->failed ||
        !cs_lines_check_memory(in, CS_RESERVE(set->members, set->members.count + matrix->size)))
        return NULL;
    uint32_t *rows = set->members.at + set->members.count;
    matrix->rows = set->members.count + 1;
    set->members.count += matrix->size;
    return memset(rows, 0xff, matrix->size * sizeof *rows);
}

static const struct cs_dataset_row *row_of(const struct cs_dataset *set, size_t rows, size_t member)
{
    return &set->rows.at[set->members.at[rows - 1 + member]];
}

static bool same_rows(const struct cs_dataset *set, size_t rows, const struct matrix *matrix)
{
    for (uint32_t member = 0; member < matrix->size; member++) {
        const struct cs_dataset_row *a = row_of(set, rows, member);
        const struct cs_dataset_row *b = row_of(set, matrix->rows, member);
        if (a->size != b->size ||
            memcmp(set->sides.at + a->offset, set->sides.at + b->offset, a->size) != 0)
            return false;
    }
    return true;
}

/* Gives a call its matrix, and returns the one that it had before, which must be equal. */
static size_t give_matrix(struct cs_dataset *set, struct cs_lines *in, const struct matrix *matrix,
                          uint64_t lead, uint64_t id, size_t known_equal)
{
    struct cs_dataset_call *call = cs_dataset_call(set, in, matrix->op, lead, id, matrix->size);
    if (!call)
        return 0;
    const size_t before = call->rows[matrix->direction];
    if (before && before != known_equal && !same_rows(set, before, matrix))
        cs_lines_fail(in, "call %" PRIu64 " has other counts in an earlier block or file", id);
    call->rows[matrix->direction] = matrix->rows;
    return before;
}

static uint32_t read_size(const struct cs_dataset *set, struct cs_lines *in, const char *words)
{
    return (uint32_t)cs_lines_field(in, words, 1, set->world ?: CS_MAX_RANKS);
}

static void read_shared_row(struct cs_dataset *set, struct cs_lines *in,
                            const struct matrix *matrix, uint32_t *rows, struct cs_ranges *ranks)
{
    if (!cs_lines_take(in, "Rank(s)"))
        cs_lines_fail_expected(in, "'Rank(s)' or 'END DATA'");
    cs_lines_list(in, matrix->size - 1, ranks);
    cs_lines_expect(in, ":");
    cs_lines_take(in, ":");
    read_values(set, in);
    const uint32_t row = keep_line(set, in, matrix);
    CS_EACH (range, *ranks)
        for (uint64_t rank = range->first; rank <= range->last && !in->failed; rank++) {
            if (rows[rank] != CS_NONE)
                cs_lines_fail(in, "rank %" PRIu64 " has a row already", rank);
            rows[rank] = row;
        }
    cs_lines_skip(in);
}

static void read_data(struct cs_dataset *set, struct cs_lines *in, struct matrix *matrix)
{
    cs_lines_expect(in, "BEGINNING DATA");
    cs_lines_next(in);
    uint32_t *rows = start_matrix(set, in, matrix);
    if (!rows)
        return;
    struct cs_ranges ranks = {0};
    while (!in->failed && !cs_lines_take(in, "END DATA"))
        read_shared_row(set, in, matrix, rows, &ranks);
    cs_ranges_free(&ranks);
    for (uint32_t rank = 0; rank < matrix->size && !in->failed; rank++)
        if (rows[rank] == CS_NONE)
            cs_lines_fail(in, "the block has %" PRIu32 " ranks, but no row for rank %" PRIu32,
                          matrix->size, rank);
}

/* The blocks that were written at one time. "calls A-B" in each says that they have B - A + 1
 * calls in all. A file has several batches if data was committed early, or chunks were appended. */
struct batch {
    uint32_t op;
    uint64_t first, last, found, line;
    size_t rows; /* of its first matrix */
};

static void end_batch(struct cs_lines *in, const struct batch *batch)
{
    if (!batch->line || batch->found == batch->last - batch->first + 1)
        return;
    in->number = batch->line;
    cs_lines_fail(in,
                  "'calls %" PRIu64 "-%" PRIu64 "' announces %" PRIu64
                  " calls, but its blocks have %" PRIu64,
                  batch->first, batch->last, batch->last - batch->first + 1, batch->found);
}

static void read_batch_line(struct cs_dataset *set, struct cs_lines *in, struct batch *batch)
{
    struct batch now = {.line = in->number, .rows = set->members.count + 1};
    while (now.op < CS_PROFILER_OPS && !cs_lines_take(in, cs_profiler_title(now.op)))
        now.op++;
    if (now.op == CS_PROFILER_OPS)
        now.op = cs_lines_fail_expected(in, "Alltoallv, Alltoall or Allgatherv");
    cs_lines_expect(in, "calls");
    now.first = cs_lines_number(in, 0, CS_DATASET_MOST_ID);
    cs_lines_expect(in, "-");
    now.last = cs_lines_number(in, now.first, CS_DATASET_MOST_ID);
    cs_lines_next(in);
    if (!batch->line || now.op != batch->op || now.first != batch->first ||
        now.last != batch->last || batch->found == batch->last - batch->first + 1) {
        end_batch(in, batch);
        *batch = now;
    }
}

static void read_block(struct cs_dataset *set, const struct cs_profiler_file *file,
                       struct cs_lines *in, struct batch *batch)
{
    struct matrix matrix = {.direction = file->kind == CS_PROFILER_SENDS ? CS_SEND : CS_RECV};
    cs_lines_expect(in, "# Raw counters");
    cs_lines_next(in);
    matrix.size = read_size(set, in, "Number of ranks:");
    matrix.type_size = cs_lines_field(in, "Datatype size:", 0, MOST_BLOCK_BYTES);
    read_batch_line(set, in, batch);
    matrix.op = batch->op;
    cs_lines_expect(in, "Count:");
    const uint64_t count = cs_lines_number(in, 1, CS_DATASET_MOST_CALLS), line = in->number;
    cs_lines_expect(in, "calls -");
    const uint64_t listed = cs_dataset_ids(set, in);
    if (listed != count)
        cs_lines_fail(in, "the count is %" PRIu64 " calls, but the list has %" PRIu64, count,
                      listed);
    cs_dataset_check_size(in, count, matrix.size);
    batch->found += count;
    (cs_lines_take(in, "(") ? cs_lines_skip : cs_lines_next)(in);
    read_data(set, in, &matrix);

    const uint64_t end = in->number;
    in->number = line;
    size_t before = 0;
    CS_EACH (range, set->list)
        for (uint64_t id = range->first; id <= range->last && !in->failed; id++)
            if ((before = give_matrix(set, in, &matrix, file->lead, id, before)) >= batch->rows)
                cs_lines_fail(in, "call %" PRIu64 " is listed twice", id);
    in->number = end;
    cs_lines_next(in);
}

void cs_read_compact_counts(struct cs_dataset *set, const struct cs_profiler_file *file,
                            struct cs_lines *in)
{
    struct batch batch = {0};
    while (!in->ended)
        read_block(set, file, in, &batch);
    end_batch(in, &batch);
}

/* A bit for each collective that a per-call file may be of, given its first row. */
static unsigned possible_ops(const struct cs_dataset *set, uint32_t size)
{
    if (set->given_op != CS_NONE)
        return 1U << set->given_op;
    const unsigned vectors = 1U << CS_PROFILER_ALLTOALLV | 1U << CS_PROFILER_ALLGATHERV;
    const unsigned fitting = (set->values.count == 1 ? 1U << CS_PROFILER_ALLTOALL : 0) |
                             (set->values.count != 1 || size == 1 ? vectors : 0);
    return (fitting & set->folder_ops) ?: fitting;
}

/* Starts with the first row in set->values. Returns the bytes of all rows. */
static uint64_t read_square(struct cs_dataset *set, struct cs_lines *in, struct matrix *matrix)
{
    uint32_t *rows = start_matrix(set, in, matrix);
    /* Allgatherv has each rank's count in the first row, and stray memory in the others. */
    const bool gathered = matrix->op == CS_PROFILER_ALLGATHERV && matrix->direction == CS_SEND;
    uint64_t bytes = 0;
    if (!rows || (gathered && !check_width(set, in, matrix->size)))
        return 0;
    for (uint32_t rank = 0; rank < matrix->size && !in->failed; rank++) {
        if (rank && !gathered)
            read_values(set, in);
        rows[rank] = gathered ? keep_row(set, in, matrix, &set->values.at[rank], 1)
                              : keep_line(set, in, matrix);
        bytes += in->failed ? 0 : set->rows.at[rows[rank]].bytes;
        cs_lines_skip(in);
    }
    return bytes;
}

void cs_read_call_counts(struct cs_dataset *set, const struct cs_profiler_file *file,
                         struct cs_lines *in)
{
    struct matrix matrices[2] = {{.direction = CS_SEND}, {.direction = CS_RECV}};
    matrices[CS_SEND].type_size = cs_lines_field(in, "Send datatype size:", 0, MOST_BLOCK_BYTES);
    matrices[CS_RECV].type_size = cs_lines_field(in, "Recv datatype size:", 0, MOST_BLOCK_BYTES);
    const uint32_t size = read_size(set, in, "Comm size:");
    unsigned ops = 0;
    uint64_t bytes[2];
    for (size_t d = 0; d < 2; d++) {
        cs_lines_expect(in, d == CS_SEND ? "Send counts" : "Recv counts");
        cs_lines_next(in);
        read_values(set, in);
        ops = ops ?: possible_ops(set, size);
        matrices[d].op = (uint32_t)__builtin_ctz(ops);
        matrices[d].size = size;
        bytes[d] = read_square(set, in, &matrices[d]);
    }
    if (!in->ended)
        cs_lines_fail_expected(in, "the end of the file");
    if (ops & (ops - 1) && bytes[CS_SEND] != bytes[CS_RECV])
        cs_lines_fail(in, "as alltoallv, the bytes sent and received differ; name the collective "
                          "with --op");
    /* What was only inferred must not decide for the next file. */
    const uint32_t seen = set->folder_ops;
    for (size_t d = 0; d < 2 && !in->failed; d++)
        give_matrix(set, in, &matrices[d], file->lead, file->number, 0);
    set->folder_ops = seen;
}
