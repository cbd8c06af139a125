#include "libtrace/checksum.h"

#include "formats/runtime/stack.h"
#include "libtrace/datatype.h"
#include "libtrace/fortran.h"

enum { PIECE_BYTES = 1 << 18, COLUMNS = 4 };

struct block {
    const char *address;
    int64_t count, size;
    MPI_Aint extent;
    MPI_Datatype type;
    bool owned; /* `type` is our copy */
};

struct cs_checked {
    struct cs_side sides[2];
    struct block *blocks[2];
    int64_t *columns[2]; /* peers, sizes, counts and displacements */
    uint64_t *checksums[2];
    bool scattered; /* a buffer is an array section, whose layout only MPI knows */
    bool failed;
};

static int64_t at_width(const void *array, uint8_t width, size_t i)
{
    return cs_integer_at(&(struct cs_integers){.array = array, .width = width}, i);
}

/* `before` is the number of elements in the side's earlier blocks. */
static struct block locate(const struct cs_call *c, struct cs_place place, size_t i, int64_t before,
                           struct block block)
{
    const struct cs_buffer *buffer = place.buffer;
    const size_t index = place.block < 0 ? i : (size_t)place.block;
    MPI_Aint lower;
    block.type = buffer->types ? cs_type_at(c, buffer->types, index) : buffer->type;
    PMPI_Type_get_extent(block.type, &lower, &block.extent);
    int64_t offset = (place.block < 0 ? before : place.block * block.count) * block.extent;
    if (buffer->displs)
        offset =
            at_width(buffer->displs, c->displ_width, index) * (buffer->types ? 1 : block.extent);
    block.address = (const char *)((uintptr_t)buffer->address + (uintptr_t)offset);
    return block;
}

/* The application may free a derived type while a nonblocking call is under way. And if it has not
 * committed the type, the error must come from its own call, not from our MPI_Pack. */
static void keep_type(struct block *block, const struct block *previous,
                      MPI_Datatype *previous_type)
{
    MPI_Datatype given = block->type;
    if (previous && given == *previous_type) {
        block->type = previous->type;
    } else if (!cs_type_is_named(given)) {
        PMPI_Type_contiguous(1, given, &block->type);
        PMPI_Type_commit(&block->type);
        block->owned = true;
    }
    *previous_type = given;
}

static bool copy_side(struct cs_checked *checked, const struct cs_call *c,
                      const struct cs_layout *layout, size_t d)
{
    const struct cs_side *from = &layout->sides[d];
    const size_t n = from->blocks;
    int64_t *columns = checked->columns[d] = calloc(COLUMNS * n + 1, sizeof *columns);
    struct block *blocks = checked->blocks[d] = calloc(n + 1, sizeof *blocks);
    checked->checksums[d] = calloc(n + 1, sizeof(uint64_t));
    if (!n || !columns || !blocks || !checked->checksums[d])
        return !n;
    struct cs_side *to = &checked->sides[d];
    *to = *from;
    to->checksums = checked->checksums[d];
    struct cs_integers *const integers[COLUMNS] = {&to->peers, &to->sizes, &to->counts,
                                                   &to->displs};
    for (size_t k = 0; k < COLUMNS; k++) {
        for (size_t i = 0; integers[k]->array && i < n; i++)
            columns[k * n + i] = cs_integer_at(integers[k], i);
        if (integers[k]->array)
            *integers[k] = (struct cs_integers){.array = &columns[k * n], .width = sizeof *columns};
    }
    const struct block *previous = NULL;
    MPI_Datatype previous_type = MPI_DATATYPE_NULL;
    int64_t before = 0;
    for (size_t i = 0; i < n; before += cs_integer_at(&to->counts, i++)) {
        const struct block block = {.count = cs_integer_at(&to->counts, i),
                                    .size = cs_integer_at(&to->sizes, i)};
        const bool nobody = cs_op_has_matrix(c->op) && cs_integer_at(&to->peers, i) == CS_NO_PEER;
        if (block.count < 0)
            return false;
        if (!block.count || !block.size || nobody)
            continue;
        if (layout->places[d].buffer->address == CS_SCATTERED)
            checked->scattered = true;
        blocks[i] = locate(c, layout->places[d], i, before, block);
        keep_type(&blocks[i], previous, &previous_type);
        previous = &blocks[i];
    }
    return true;
}

static void release(void *data)
{
    struct cs_checked *checked = data;
    for (size_t d = 0; d < 2; d++) {
        for (size_t i = 0; i < checked->sides[d].blocks; i++)
            if (checked->blocks[d][i].owned)
                PMPI_Type_free(&checked->blocks[d][i].type);
        free(checked->blocks[d]);
        free(checked->columns[d]);
        free(checked->checksums[d]);
    }
    free(checked);
}

void cs_checked_free(struct cs_checked *checked)
{
    if (checked)
        cs_stack_run(release, checked);
}

struct creation {
    const struct cs_call *call;
    struct cs_checked *made;
};

static void create(void *data)
{
    struct creation *creation = data;
    const struct cs_call *c = creation->call;
    struct cs_layout layout;
    struct cs_checked *checked = cs_layout_of(c, &layout) ? calloc(1, sizeof *checked) : NULL;
    if (checked && copy_side(checked, c, &layout, CS_SEND) &&
        copy_side(checked, c, &layout, CS_RECV))
        creation->made = checked;
    else
        cs_checked_free(checked);
}

struct cs_checked *cs_checked_create(const struct cs_call *c)
{
    struct creation creation = {.call = c};
    cs_stack_run(create, &creation);
    return creation.made;
}

struct packing {
    struct block rest;
    struct cs_buf piece;
};

/* MPICH refuses to pack from MPI_BOTTOM, so there the type is shifted to start at a variable. */
static bool pack(const struct block *block, int count, void *to, int size, int *packed)
{
    static const char anchor;
    if (block->address)
        return PMPI_Pack(block->address, count, block->type, to, size, packed, MPI_COMM_SELF) ==
               MPI_SUCCESS;
    const MPI_Aint shift = -(MPI_Aint)&anchor;
    MPI_Datatype shifted;
    PMPI_Type_create_hindexed(1, &count, &shift, block->type, &shifted);
    PMPI_Type_commit(&shifted);
    const int result = PMPI_Pack(&anchor, 1, shifted, to, size, packed, MPI_COMM_SELF);
    PMPI_Type_free(&shifted);
    return result == MPI_SUCCESS;
}

static size_t pack_next(void *data, const void **bytes)
{
    struct packing *p = data;
    if (!p->rest.count)
        return 0;
    const int64_t count = CS_MIN(p->rest.count, CS_MAX(PIECE_BYTES / p->rest.size, 1));
    const int64_t size = count * p->rest.size;
    int packed = 0;
    void *to = size <= INT_MAX ? cs_buf_room(&p->piece, (size_t)size) : NULL;
    if (!to || !cs_buffer_is_readable((uintptr_t)p->rest.address, count, p->rest.type) ||
        !pack(&p->rest, (int)count, to, (int)size, &packed)) {
        p->piece.failed = true;
        return 0;
    }
    p->rest.count -= count;
    p->rest.address =
        (const char *)((uintptr_t)p->rest.address + (uintptr_t)(count * p->rest.extent));
    *bytes = to;
    return (size_t)packed;
}

static void hash_side(struct cs_checked *checked, size_t d)
{
    struct packing packing = {.piece.failed = checked->scattered};
    const struct block *blocks = checked->blocks[d];
    for (size_t i = 0; i < checked->sides[d].blocks && !packing.piece.failed; i++) {
        const bool again = i && blocks[i].address == blocks[i - 1].address &&
                           blocks[i].count == blocks[i - 1].count &&
                           blocks[i].type == blocks[i - 1].type;
        packing.rest = blocks[i];
        checked->checksums[d][i] = again             ? checked->checksums[d][i - 1]
                                   : blocks[i].count ? cs_hash_pieces(pack_next, &packing)
                                                     : 0;
    }
    checked->failed = checked->failed || packing.piece.failed;
    cs_buf_free(&packing.piece);
}

static void hash_sent(void *checked)
{
    hash_side(checked, CS_SEND);
}

void cs_checked_before(struct cs_checked *checked)
{
    if (!cs_stack_run(hash_sent, checked))
        checked->failed = true;
}

struct ending {
    struct cs_checked *checked;
    struct cs_thread *thread;
    struct cs_head head;
    uint32_t slot;
};

static void journal(void *data)
{
    struct ending *ending = data;
    struct cs_checked *checked = ending->checked;
    struct cs_buf *bytes = &ending->thread->scratch;
    if (!checked->failed)
        hash_side(checked, CS_RECV);
    if (checked->failed)
        checked->sides[CS_SEND].checksums = checked->sides[CS_RECV].checksums = NULL;
    else
        ending->head.flags |= CS_CHECKSUMMED;
    bytes->count = 0;
    cs_head_put(bytes, &ending->head);
    cs_body_put(bytes, &checked->sides[CS_SEND], &checked->sides[CS_RECV]);
    ending->slot =
        cs_thread_slot(ending->thread, cs_digest(bytes->at, bytes->count), &ending->head, bytes);
}

uint32_t cs_checked_after(struct cs_checked *checked, struct cs_thread *thread, struct cs_head head)
{
    struct ending ending = {checked, thread, head, CS_NONE};
    if (!cs_stack_run(journal, &ending)) { /* without memory, the caller's stack must do */
        checked->failed = true;
        journal(&ending);
    }
    return ending.slot;
}
