#include "libtrace/layout.h"

#include "libtrace/fortran.h"

static const struct cs_integers everyone = {.step = 1};

/* The sizes of the w forms. A type that goes with a count of 0 need not be valid. */
static bool list_sizes(const struct cs_call *c, const struct cs_buffer *buffer,
                       struct cs_side *side)
{
    __typeof__(&*c->thread->sizes) sizes = &c->thread->sizes[buffer == &c->recv];
    if (!CS_RESERVE(*sizes, side->blocks))
        return false;
    for (size_t i = 0; i < side->blocks; i++)
        sizes->at[i] = cs_integer_at(&side->counts, i) > 0
                           ? cs_type_size(c->thread, cs_type_at(c, buffer->types, i))
                           : 0;
    side->sizes = (struct cs_integers){.array = sizes->at, .width = sizeof *sizes->at};
    return true;
}

/* A side with a block for each of the peers. */
static inline bool spread(const struct cs_call *c, struct cs_layout *layout,
                          enum cs_direction direction, const struct cs_buffer *buffer, int blocks,
                          struct cs_integers peers)
{
    struct cs_side *side = &layout->sides[direction];
    const bool one = direction == CS_SEND && cs_ops[c->op].traits & CS_ONE_BLOCK;
    layout->places[direction] = (struct cs_place){buffer, one ? 0 : -1};
    side->blocks = (uint32_t)blocks;
    side->peers = peers;
    side->counts = buffer->counts
                       ? (struct cs_integers){.array = buffer->counts, .width = c->count_width}
                       : (struct cs_integers){.first = buffer->count};
    side->displs = (struct cs_integers){.array = buffer->displs, .width = c->displ_width};
    if (buffer->types)
        return list_sizes(c, buffer, side);
    side->sizes = (struct cs_integers){.first = blocks ? cs_type_size(c->thread, buffer->type) : 0};
    return true;
}

static inline bool single(const struct cs_call *c, struct cs_layout *layout,
                          enum cs_direction direction, const struct cs_buffer *buffer, int peer)
{
    return spread(c, layout, direction, buffer, 1, (struct cs_integers){.first = peer});
}

/* In place, the rank's own block of the other side stands in for the missing buffer. */
static void own_block(const struct cs_call *c, struct cs_layout *layout,
                      enum cs_direction direction, int blocks, struct cs_integers peers)
{
    const struct cs_side *other = &layout->sides[!direction];
    const size_t rank = (size_t)c->communicator->rank;
    layout->places[direction] = (struct cs_place){layout->places[!direction].buffer, (int64_t)rank};
    layout->sides[direction] =
        (struct cs_side){.blocks = (uint32_t)blocks,
                         .peers = peers,
                         .sizes.first = cs_integer_at(&other->sizes, rank),
                         .counts.first = cs_integer_at(&other->counts, rank)};
}

static bool is_root(const struct cs_call *c, int32_t root)
{
    return c->communicator->inter ? root == CS_ROOT_SELF : root == c->communicator->rank;
}

/* `wide` is the direction in which the root deals with everyone. */
static bool rooted(const struct cs_call *c, struct cs_layout *layout, enum cs_direction wide)
{
    const struct cs_buffer *const buffers[2] = {&c->send, &c->recv};
    const bool root = is_root(c, layout->root);
    if (root && !spread(c, layout, wide, buffers[wide], c->communicator->peers, everyone))
        return false;
    if (layout->root < 0)
        return true;
    if (!root || buffers[!wide]->address != MPI_IN_PLACE)
        return single(c, layout, !wide, buffers[!wide], layout->root);
    layout->flags |= CS_IN_PLACE;
    own_block(c, layout, !wide, 1, (struct cs_integers){.first = layout->root});
    return true;
}

static inline bool among_all(const struct cs_call *c, struct cs_layout *layout)
{
    const int peers = c->communicator->peers;
    if (!spread(c, layout, CS_RECV, &c->recv, peers, everyone))
        return false;
    if (CS_LIKELY(c->send.address != MPI_IN_PLACE))
        return spread(c, layout, CS_SEND, &c->send, peers, everyone);
    if (c->communicator->inter)
        return false;
    layout->flags |= CS_IN_PLACE;
    layout->sides[CS_SEND] = layout->sides[CS_RECV];
    layout->places[CS_SEND] = layout->places[CS_RECV];
    if (cs_ops[c->op].traits & CS_ONE_BLOCK)
        own_block(c, layout, CS_SEND, peers, everyone);
    return true;
}

static bool among_neighbors(const struct cs_call *c, struct cs_layout *layout)
{
    struct cs_communicator *comm = c->communicator;
    bool good = cs_communicator_find_neighbors(comm, c->comm);
    for (enum cs_direction d = CS_SEND; d <= CS_RECV && good; d++)
        good = spread(c, layout, d, d == CS_SEND ? &c->send : &c->recv, comm->degrees[d],
                      (struct cs_integers){.array = comm->neighbors[d], .width = sizeof(int)});
    return good;
}

static bool is_commutative(MPI_Op reduction)
{
    int commutative = 1;
    if (!cs_reduction_is_common(reduction) && reduction != MPI_OP_NULL && reduction)
        PMPI_Op_commutative(reduction, &commutative);
    return commutative;
}

static bool reduced(const struct cs_call *c, struct cs_layout *layout, enum cs_flow flow)
{
    const struct cs_communicator *comm = c->communicator;
    if (layout->root == CS_ROOT_THIS_GROUP)
        return true;
    layout->flags |= is_commutative(c->reduction) ? 0 : CS_NONCOMMUTATIVE;
    if (flow == CS_FLOW_REDUCE_SCATTER) {
        spread(c, layout, CS_SEND, &c->send, comm->size, (struct cs_integers){.first = CS_NO_PEER});
        own_block(c, layout, CS_RECV, 1, (struct cs_integers){.first = CS_NO_PEER});
        layout->places[CS_RECV] = (struct cs_place){&c->recv, 0};
    } else {
        if (layout->root != CS_ROOT_SELF)
            single(c, layout, CS_SEND, &c->send, CS_NO_PEER);
        if (flow == CS_FLOW_REDUCE ? is_root(c, layout->root)
                                   : flow != CS_FLOW_EXSCAN || comm->rank)
            single(c, layout, CS_RECV, &c->recv, CS_NO_PEER);
    }
    if (layout->sides[CS_SEND].blocks && c->send.address == MPI_IN_PLACE) {
        layout->flags |= CS_IN_PLACE;
        layout->places[CS_SEND].buffer = &c->recv;
    }
    return true;
}

static bool find_root(const struct cs_call *c, int32_t *root)
{
    const struct cs_communicator *comm = c->communicator;
    *root = comm->inter && c->root == MPI_ROOT        ? CS_ROOT_SELF
            : comm->inter && c->root == MPI_PROC_NULL ? CS_ROOT_THIS_GROUP
                                                      : c->root;
    return (c->root >= 0 && c->root < comm->peers) ||
           (comm->inter && (c->root == MPI_ROOT || c->root == MPI_PROC_NULL));
}

bool cs_layout_of(const struct cs_call *c, struct cs_layout *layout)
{
    const enum cs_flow flow = cs_ops[c->op].flow;
    for (size_t d = 0; d < 2; d++) {
        layout->sides[d].blocks = 0;
        layout->sides[d].checksums = NULL;
    }
    layout->flags = 0;
    layout->root = CS_ROOT_NONE;
    if (cs_op_has_root(c->op) && !find_root(c, &layout->root))
        return false;
    switch (flow) {
    case CS_FLOW_ALL:
        return among_all(c, layout);
    case CS_FLOW_BARRIER:
        return true;
    case CS_FLOW_FROM_ROOT:
    case CS_FLOW_TO_ROOT:
        return rooted(c, layout, flow == CS_FLOW_FROM_ROOT ? CS_SEND : CS_RECV);
    case CS_FLOW_NEIGHBORS:
        return among_neighbors(c, layout);
    default:
        return reduced(c, layout, flow);
    }
}

/* The totals of OTF2's records, as Score-P counts them: see doc/format.md. */
static void count_bytes(const struct cs_call *c, const struct cs_layout *layout,
                        struct cs_head *head)
{
    const bool matrix = cs_op_has_matrix(c->op), in_place = layout->flags & CS_IN_PLACE;
    const struct cs_side *send = &layout->sides[CS_SEND], *recv = &layout->sides[CS_RECV];
    const uint64_t sent = send->blocks ? cs_side_bytes(send, !matrix) : 0;
    const uint64_t received = recv->blocks ? cs_side_bytes(recv, !matrix) : 0;
    const uint64_t rank = (uint64_t)c->communicator->rank, peers = (uint64_t)c->communicator->peers;
    const enum cs_flow flow = cs_ops[c->op].flow;
    const size_t own = recv->blocks > 1 ? rank : 0;
    uint64_t kept = in_place && recv->blocks ? (uint64_t)cs_integer_at(&recv->counts, own) *
                                                   (uint64_t)cs_integer_at(&recv->sizes, own)
                                             : 0;
    head->sent = flow == CS_FLOW_ALLREDUCE ? peers * sent : sent;
    head->received = matrix ? received : peers * received;
    if (flow == CS_FLOW_SCAN || flow == CS_FLOW_EXSCAN) {
        head->sent = (peers - rank) * sent;
        head->received = (rank + 1) * sent;
        kept = in_place || flow == CS_FLOW_EXSCAN ? sent : 0;
    }
    head->sent -= kept;
    head->received -= kept;
}

struct cs_head cs_layout_head(const struct cs_call *c, const struct cs_layout *layout)
{
    struct cs_head head = {c->op, layout->flags, c->communicator->id, c->site, 0, layout->root, 0,
                           0};
    count_bytes(c, layout, &head);
    return head;
}

enum { SHORT_ARRAY = 64 };

/* A short array goes into the key as it is, and a long one by its digest. */
static inline uint8_t *add_integers(uint8_t *to, const struct cs_integers *integers, size_t blocks)
{
    const size_t size = blocks * integers->width;
    if (!integers->array) {
        memcpy(to, &integers->first, sizeof integers->first);
        return to + sizeof integers->first;
    }
    if (size <= SHORT_ARRAY)
        return mempcpy(to, integers->array, size);
    const struct cs_digest digest = cs_digest(integers->array, size);
    return mempcpy(to, &digest, sizeof digest);
}

struct cs_digest cs_layout_digest(const struct cs_call *c, const struct cs_layout *layout)
{
    /* These decide the peers, and with the widths how the rest of the key is laid out. */
    const uint64_t widths = c->count_width;
    const uint64_t start[2] = {(uint64_t)c->communicator->id << 32 | c->site,
                               (uint64_t)(uint32_t)layout->root << 32 | widths << 24 |
                                   (uint64_t)layout->flags << 16 | c->op};
    uint8_t key[sizeof start + 6 * SHORT_ARRAY];
    uint8_t *to = mempcpy(key, start, sizeof start);
    for (const struct cs_side *side = layout->sides; side < layout->sides + 2; side++) {
        if (!side->blocks)
            continue;
        to = add_integers(to, &side->sizes, side->blocks);
        to = add_integers(to, &side->counts, side->blocks);
        if (side->displs.array)
            to = add_integers(to, &side->displs, side->blocks);
    }
    return cs_digest(key, (size_t)(to - key));
}
