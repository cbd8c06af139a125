#include "libtrace/communicator.h"

#include "libtrace/fortran.h"
#include "libtrace/members.h"
#include "libtrace/request.h"
#include "libtrace/site.h"

_Atomic uint64_t cs_comm_epoch = 1;

static int keyval = MPI_KEYVAL_INVALID;
static pthread_mutex_t adopting = PTHREAD_MUTEX_INITIALIZER;

/* Guarded by the lock of the process's journal. */
static uint32_t comm_count;
static struct cs_map made_by_members;

static void destroy(struct cs_communicator *communicator)
{
    free(communicator->neighbors[CS_SEND]);
    free(communicator->counters.at);
    free((void *)communicator->fact.named);
    free(communicator);
}

static int on_free(CS_UNUSED MPI_Comm handle, CS_UNUSED int key, void *communicator,
                   CS_UNUSED void *extra)
{
    cs_comm_epoch++;
    destroy(communicator);
    return MPI_SUCCESS;
}

static struct cs_communicator *out_of_memory(struct cs_communicator *communicator)
{
    if (communicator)
        destroy(communicator);
    cs_capture_give_up("out of memory");
    return NULL;
}

/* Fills in all but key, parent and depth. *mark tells this communicator from its siblings: it
 * stands for all members if `thorough`, and else for the leaders. */
static struct cs_communicator *inspect(MPI_Comm handle, bool thorough, uint64_t *mark)
{
    struct cs_communicator *c = calloc(1, sizeof *c);
    if (!c)
        return out_of_memory(NULL);
    int inter = 0;
    PMPI_Comm_test_inter(handle, &inter);
    PMPI_Comm_rank(handle, &c->rank);
    PMPI_Comm_size(handle, &c->size);
    (inter ? PMPI_Comm_remote_size : PMPI_Comm_size)(handle, &c->peers);
    c->inter = inter;
    const int sizes[2] = {c->size, inter ? c->peers : 0};
    const int most = thorough || cs_capture.alone ? CS_MAX(c->size, c->peers) : CS_NAMED_MEMBERS;
    struct cs_named_member *named =
        calloc(2 * (size_t)(cs_capture.alone ? most : CS_NAMED_MEMBERS), sizeof *named);
    int *ranks = calloc(2 * ((size_t)most + 1), sizeof *ranks);
    c->fact = (struct cs_comm_fact){.kind = CS_COMM_MADE, .named = named};
    struct cs_member_sample samples[2] = {{.inside = true}, {.inside = true}};
    for (int side = 0; side <= c->inter && named && ranks; side++) {
        samples[side] =
            cs_members_sample(handle, side, sizes[side], c->rank % sizes[side],
                              CS_MIN(sizes[side], most), ranks, named + c->fact.named_count);
        c->fact.named_count += samples[side].count;
    }
    const bool allocated = ranks && named;
    free(ranks);
    if (!allocated)
        return out_of_memory(c);

    /* The group with the lower leader comes first, as seen from both sides. */
    const bool swapped = inter && samples[1].leader < samples[0].leader;
    c->fact.sizes[0] = (uint32_t)sizes[swapped];
    c->fact.sizes[1] = (uint32_t)sizes[!swapped];
    for (uint32_t i = 0; i < c->fact.named_count; i++)
        named[i].member += (i >= samples[0].count) != swapped ? c->fact.sizes[0] : 0;
    c->id = samples[0].inside && samples[1].inside ? 0 : CS_NONE;
    *mark = thorough ? cs_hash_number(samples[swapped].hash, samples[!swapped].hash)
                     : cs_hash_number(samples[swapped].leader, samples[!swapped].leader);
    return c;
}

static struct cs_communicator *announce(struct cs_communicator *c)
{
    struct cs_stream *facts = c && c->id != CS_NONE ? cs_facts_lock() : NULL;
    if (facts) {
        cs_tell_comm(facts, &c->fact);
        c->id = comm_count++;
        cs_facts_unlock();
    }
    return c;
}

/* For one that not all members of a parent made: it is the n-th with these members and this
 * occasion. `parent` may be NULL. */
static struct cs_communicator *assemble(MPI_Comm handle, const struct cs_communicator *parent,
                                        uint64_t occasion)
{
    uint64_t members = 0;
    struct cs_communicator *c = inspect(handle, true, &members);
    if (!c || !cs_facts_lock())
        return c;
    members = cs_hash_number(occasion, members);
    uint64_t *made = cs_map_at(&made_by_members, members, 0);
    c->fact.key = made ? cs_hash_number((*made)++, members) : 0;
    c->fact.parent = parent ? parent->fact.key : 0;
    c->fact.depth = parent ? parent->fact.depth + 1 : 1;
    cs_facts_unlock();
    return made ? announce(c) : out_of_memory(c);
}

static struct cs_communicator *duplicate(const struct cs_communicator *parent)
{
    struct cs_communicator *c = calloc(1, sizeof *c);
    const size_t size = parent->fact.named_count * sizeof *parent->fact.named;
    void *named = c ? malloc(size + 1) : NULL;
    if (!named)
        return out_of_memory(c);
    *c = (struct cs_communicator){.id = parent->id,
                                  .rank = parent->rank,
                                  .size = parent->size,
                                  .peers = parent->peers,
                                  .inter = parent->inter,
                                  .fact = parent->fact};
    c->fact.kind = CS_COMM_MADE;
    c->fact.named = memcpy(named, parent->fact.named, size);
    return c;
}

/* For the n-th child of a parent, all of whose members made the call. */
static struct cs_communicator *derive(const struct cs_call *call, MPI_Comm handle)
{
    const struct cs_communicator *parent = call->communicator;
    const bool same = cs_ops[call->op].traits & CS_SAME_GROUP;
    if (parent->id == CS_NONE && !same)
        return assemble(handle, NULL, 0);
    uint64_t leaders = 0;
    struct cs_communicator *c = same ? duplicate(parent) : inspect(handle, false, &leaders);
    if (c) {
        c->fact.key = cs_hash_number(call->number, cs_hash_number(leaders, parent->fact.key));
        c->fact.parent = parent->fact.key;
        c->fact.depth = parent->fact.depth + 1;
    }
    return announce(c);
}

void cs_communicator_attach(struct cs_communicator *communicator, MPI_Comm handle)
{
    if (communicator)
        PMPI_Comm_set_attr(handle, keyval, communicator);
}

static struct cs_communicator *predefined(MPI_Comm handle)
{
    const struct cs_team members = cs_team_of(handle);
    const uint32_t size = members.size,
                   count = cs_capture.alone ? size : CS_MIN(size, CS_NAMED_MEMBERS);
    struct cs_communicator *c = calloc(1, sizeof *c);
    struct cs_named_member *named = c ? calloc(count, sizeof *named) : NULL;
    if (!named)
        return out_of_memory(c);
    c->rank = (int)members.rank;
    c->peers = c->size = (int)size;
    /* Its duplicates inherit these, and need them if a journal is lost. */
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t member = (uint32_t)(((uint64_t)c->rank + (uint64_t)i * size / count) % size);
        named[i] = (struct cs_named_member){member, cs_capture.rank - (uint32_t)c->rank + member};
    }
    const uint32_t kind = handle == MPI_COMM_SELF   ? CS_COMM_SELF
                          : size == cs_capture.size ? CS_COMM_WORLD
                                                    : CS_COMM_LONE_WORLD;
    c->fact = (struct cs_comm_fact){kind == CS_COMM_WORLD ? CS_WORLD_KEY
                                                          : cs_hash_number(cs_capture.rank, kind),
                                    0,
                                    kind,
                                    kind != CS_COMM_WORLD,
                                    {size, 0},
                                    count,
                                    named};
    return announce(c);
}

static struct cs_communicator *attached(MPI_Comm handle, bool *valid)
{
    struct cs_communicator *c = NULL;
    int found = 0;
    *valid = handle != MPI_COMM_NULL && handle &&
             PMPI_Comm_get_attr(handle, keyval, &c, &found) == MPI_SUCCESS;
    return found ? c : NULL;
}

static struct cs_communicator *adopt(MPI_Comm handle)
{
    struct cs_communicator *c = assemble(handle, NULL, 0);
    if (c)
        c->adopted = true;
    cs_communicator_attach(c, handle);
    return c;
}

struct cs_communicator *cs_communicator_slowly(MPI_Comm handle)
{
    /* These two get no attribute, which MPI_Finalize would delete while they are still in use. */
    static struct cs_communicator *_Atomic world, *_Atomic self;
    struct cs_communicator *_Atomic *lasting = handle == MPI_COMM_WORLD  ? &world
                                               : handle == MPI_COMM_SELF ? &self
                                                                         : NULL;
    bool valid = true;
    struct cs_communicator *c = lasting ? *lasting : attached(handle, &valid);
    if (c || !valid)
        return c;
    pthread_mutex_lock(&adopting);
    if (lasting && !(c = *lasting))
        *lasting = c = predefined(handle);
    else if (!lasting && !(c = attached(handle, &valid)))
        c = adopt(handle);
    pthread_mutex_unlock(&adopting);
    return c;
}

void cs_communicators_open(void)
{
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_free, &keyval, NULL);
}

bool cs_constructor_before(struct cs_call *c)
{
    if (!cs_thread_claim(c))
        return false;
    c->communicator =
        cs_ops[c->op].role == CS_ROLE_DERIVE ? cs_communicator(c->thread, c->comm) : NULL;
    c->number = c->communicator ? c->communicator->children++ : 0;
    if ((c->recorded = cs_call_is_wanted(c)))
        cs_call_enter(c, CS_NONE, 0);
    return true;
}

/* Threads may make communicators of one group at once, and finish in another order on each rank. */
static struct cs_communicator *assemble_in(const struct cs_call *c, MPI_Comm made)
{
    const struct cs_communicator *parent =
        c->op == CS_OP_comm_create_group ? cs_communicator(c->thread, c->comm) : NULL;
    if (!parent || parent->id == CS_NONE)
        return assemble(made, NULL, 0);
    return assemble(made, parent, cs_hash_number((uint32_t)c->send_tag, parent->fact.key));
}

static void tell_origin(const struct cs_call *c, const struct cs_communicator *made)
{
    if (!made || made->id == CS_NONE)
        return;
    const uint32_t site = c->recorded ? c->site : cs_site(c);
    if (site != CS_NONE)
        CS_TELL(origin, made->id, c->op, site);
}

void cs_constructor_after(struct cs_call *c, int result)
{
    if (c->recorded)
        cs_thread_record(c, cs_thread_plain_slot(c), cs_ticks());
    MPI_Comm made = result == MPI_SUCCESS ? CS_HANDLE_AT(c, Comm, c->made, 0) : MPI_COMM_NULL;
    if (made != MPI_COMM_NULL) {
        struct cs_communicator *communicator =
            c->communicator ? derive(c, made) : assemble_in(c, made);
        tell_origin(c, communicator);
        struct cs_followed_request *request;
        if (!(cs_ops[c->op].traits & CS_NONBLOCKING)) {
            cs_communicator_attach(communicator, made);
        } else if ((request = cs_request_create(c, CS_REQUEST_IDUP))) {
            /* The handle must not be used before the request completes. */
            request->idup = (struct cs_idup){communicator, made};
            cs_request_follow(c, request);
        } else if (communicator) {
            destroy(communicator);
        }
    }
    c->thread->busy = false;
}

bool cs_naming_before(struct cs_call *c)
{
    return cs_thread_claim(c);
}

void cs_naming_after(struct cs_call *c, int result)
{
    const struct cs_communicator *communicator =
        result == MPI_SUCCESS ? cs_communicator(c->thread, c->comm) : NULL;
    char name[MPI_MAX_OBJECT_NAME + 1] = "";
    int length;
    if (communicator && communicator->id != CS_NONE &&
        PMPI_Comm_get_name(c->comm, name, &length) == MPI_SUCCESS)
        CS_TELL(name, communicator->id, name);
    c->thread->busy = false;
}
