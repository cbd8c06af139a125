/* Point-to-point calls on 2 ranks, on a communicator in reverse order. A message with tag t has t
 * ints, and both ends tell it. */
#include "capture_common.h"

enum { ROOM = 256 };

static int out[ROOM], in[2][ROOM], tag, peer;
static MPI_Comm comm;

static int tell(const char *call, const char *record, int told_tag)
{
    fprintf(truth, "[\"%s\", \"%s\", %d]\n", call, record, told_tag);
    return told_tag;
}

#define MESSAGE(call, record) out, tag, MPI_INT, peer, tell(call, record, tag), comm
#define ANYTHING in[0], ROOM, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm

/* Once both are past this, the peer's receive is posted, as ready sends demand. */
static void post(MPI_Request *request)
{
    tell("irecv", "Irecv", ++tag);
    MPI_Irecv(ANYTHING, request);
    MPI_Barrier(comm);
}

#define SENDS(X) X(Send, send) X(Bsend, bsend) X(Rsend, rsend) X(Ssend, ssend)

static void send_modes(void)
{
    MPI_Request requests[2];
#define EXCHANGE(Name, name)                                                                       \
    post(&requests[0]);                                                                            \
    MPI_##Name(MESSAGE(#name, "Send"));                                                            \
    complete(tag, 1, requests);                                                                    \
    for (int i = 0; i < WAYS / 2; i++) {                                                           \
        post(&requests[0]);                                                                        \
        MPI_I##name(MESSAGE("i" #name, "Isend"), &requests[1]);                                    \
        complete(tag, 2, requests);                                                                \
    }                                                                                              \
    post(&requests[0]);                                                                            \
    MPI_##Name##_init(MESSAGE(#name "_init", "Isend"), &requests[1]);                              \
    MPI_Start(&requests[1]);                                                                       \
    complete(tag, 2, requests);                                                                    \
    MPI_Request_free(&requests[1]);
    SENDS(EXCHANGE)
}

static void persistent(void)
{
    MPI_Request requests[2];
    tag++;
    MPI_Recv_init(ANYTHING, &requests[0]);
    MPI_Send_init(out, tag, MPI_INT, peer, tag, comm, &requests[1]);
    for (int turn = 0; turn < 2 * WAYS; turn++) {
        tell("recv_init", "Irecv", tell("send_init", "Isend", tag));
        MPI_Startall(2, requests);
        complete(turn, 2, requests);
    }
    complete(WAITALL, 2, requests); /* both are inactive */
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void both_ways(void)
{
    tell("sendrecv", "Recv", tell("sendrecv", "Send", ++tag));
    MPI_Sendrecv(out, tag, MPI_INT, peer, tag, ANYTHING, MPI_STATUS_IGNORE);
    tell("sendrecv_replace", "Recv", tell("sendrecv_replace", "Send", ++tag));
    MPI_Status status;
    MPI_Sendrecv_replace(in[0], tag, MPI_INT, peer, tag, MPI_ANY_SOURCE, tag, comm, &status);
    REQUIRE(status.MPI_SOURCE == peer && status.MPI_TAG == tag);
#if MPI_VERSION >= 4
    MPI_Request request;
    tell("isendrecv", "Irecv", tell("isendrecv", "Send", ++tag));
    MPI_Isendrecv(out, tag, MPI_INT, peer, tag, in[0], tag, MPI_INT, peer, tag, comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    tell("sendrecv", "Recv", tell("sendrecv", "Send", ++tag));
    MPI_Sendrecv_c(out, tag, MPI_INT, peer, tag, ANYTHING, MPI_STATUS_IGNORE);
#endif
}

/* The first matched probe is on another communicator, and its handle gets reused. */
static void probes(void)
{
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Isend(out, ROOM, MPI_INT, 0, tell("isend", "Isend", ROOM), MPI_COMM_SELF, &requests[1]);
    MPI_Mprobe(0, tell("imrecv", "Irecv", ROOM), MPI_COMM_SELF, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(in[0], ROOM, MPI_INT, &message, &requests[0]);
    complete(WAITALL, 2, requests);
    for (int i = 0; i < 9; i++) {
        tag++;
        MPI_Isend(MESSAGE("isend", "Isend"), &requests[1]);
        if (i % 3 == 0) {
            MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &message, MPI_STATUS_IGNORE);
            tell("mrecv", "Recv", tag);
            MPI_Mrecv(in[0], ROOM, MPI_INT, &message, MPI_STATUS_IGNORE);
        } else if (i % 3 == 1) {
            for (int found = 0; !found;)
                MPI_Improbe(peer, MPI_ANY_TAG, comm, &found, &message, MPI_STATUS_IGNORE);
            tell("imrecv", "Irecv", tag);
            MPI_Imrecv(in[0], ROOM, MPI_INT, &message, &requests[0]);
        } else {
            MPI_Probe(peer, tell("recv", "Recv", tag), comm, MPI_STATUS_IGNORE);
            MPI_Recv(ANYTHING, MPI_STATUS_IGNORE);
        }
        complete(i, 2, requests);
    }
}

static void without_messages(void)
{
    MPI_Request requests[2];
    MPI_Message message;
    MPI_Sendrecv(out, 1, MPI_INT, MPI_PROC_NULL, 1, in[0], 1, MPI_INT, MPI_PROC_NULL, 1, comm,
                 MPI_STATUS_IGNORE);
    MPI_Isend(out, 1, MPI_INT, MPI_PROC_NULL, 1, comm, &requests[0]);
    MPI_Irecv(in[0], 1, MPI_INT, MPI_PROC_NULL, 1, comm, &requests[1]);
    complete(WAITALL, 2, requests);
    MPI_Mprobe(MPI_PROC_NULL, 1, comm, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(in[0], 1, MPI_INT, &message, MPI_STATUS_IGNORE);
    for (int turn = 0; turn < 2 * WAYS; turn++) {
        MPI_Irecv(in[1], 1, MPI_INT, peer, 999, comm, &requests[0]);
        MPI_Cancel(&requests[0]);
        tell("irecv", "RequestCancelled", 0);
        complete(turn, 1, requests);
    }
}

static void messages(void)
{
    static char buffered[1 << 16];
    MPI_Request request;
    MPI_Buffer_attach(buffered, sizeof buffered);
    comm = named(split(MPI_COMM_WORLD, 0, -me), "reversed");
    peer = me;
    send_modes();
    persistent();
    both_ways();
    probes();
    without_messages();
    tag++;
    MPI_Isend(MESSAGE("isend", "Isend"), &request);
    MPI_Request_free(&request);
    tell("recv", "Recv", tag);
    MPI_Recv(ANYTHING, MPI_STATUS_IGNORE);
    MPI_Allreduce(out, in[0], 1, MPI_INT, MPI_SUM, comm);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {{"messages", messages}};
    return play(argc, argv, scenarios, COUNT(scenarios), MPI_THREAD_SINGLE);
}
