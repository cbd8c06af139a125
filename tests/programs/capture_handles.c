/* Windows, files, polling loops and partitioned messages, on 2 ranks. The truth has a line for each
 * call: its name, the world rank of its peer or -1, and the bytes sent and received or -1. */
#include "capture_common.h"

#include <signal.h>
#include <time.h>

#define CALL(name, peer, sent, received, ...)                                                      \
    (fprintf(truth, "[\"MPI_%s\", %d, %d, %d]\n", #name, peer, sent, received),                    \
     REQUIRE(MPI_##name(__VA_ARGS__) == MPI_SUCCESS))
#define BARE(name, ...) CALL(name, -1, -1, -1, __VA_ARGS__)

static int data[64], got[64];

/* The communicator is reversed, so the other rank has this rank's number in it. */
static void fences(MPI_Win win, int other)
{
    BARE(Win_fence, 0, win);
    CALL(Put, other, 12, 0, data, 3, MPI_INT, me, 0, 3, MPI_INT, win);
    CALL(Get, other, 0, 8, got, 2, MPI_INT, me, 4, 2, MPI_INT, win);
    CALL(Accumulate, other, 20, 0, data, 5, MPI_INT, me, 8, 5, MPI_INT, MPI_SUM, win);
    BARE(Put, data, 3, MPI_INT, MPI_PROC_NULL, 0, 3, MPI_INT, win);
    BARE(Win_fence, MPI_MODE_NOSUCCEED, win);
}

static void groups(MPI_Comm comm, MPI_Win win, int other)
{
    MPI_Group all, peer;
    MPI_Comm_group(comm, &all);
    MPI_Group_incl(all, 1, &me, &peer);
    CALL(Win_post, other, -1, -1, peer, 0, win);
    CALL(Win_start, other, -1, -1, peer, 0, win);
    MPI_Group_free(&peer);
    MPI_Group_free(&all);
    CALL(Put, other, 4, 0, data, 1, MPI_INT, me, 0, 1, MPI_INT, win);
    CALL(Win_complete, other, -1, -1, win);
    CALL(Win_wait, other, -1, -1, win);
}

static void locks(MPI_Win win, int other)
{
    MPI_Request requests[2];
    CALL(Win_lock, other, -1, -1, MPI_LOCK_EXCLUSIVE, me, 0, win);
    CALL(Fetch_and_op, other, 4, 4, data, got, MPI_INT, me, 0, MPI_SUM, win);
    CALL(Win_flush, other, -1, -1, me, win);
    CALL(Compare_and_swap, other, 8, 4, data, data + 1, got, MPI_INT, me, 1, win);
    CALL(Win_unlock, other, -1, -1, me, win);
    BARE(Barrier, MPI_COMM_WORLD);
    BARE(Win_lock_all, 0, win);
    CALL(Get_accumulate, other, 0, 24, NULL, 0, MPI_INT, got, 6, MPI_INT, me, 0, 6, MPI_INT,
         MPI_NO_OP, win);
    CALL(Rput, other, 28, 0, data, 7, MPI_INT, me, 16, 7, MPI_INT, win, &requests[0]);
    CALL(Rget, other, 0, 36, got + 8, 9, MPI_INT, me, 32, 9, MPI_INT, win, &requests[1]);
    BARE(Waitall, 2, requests, (MPI_Status[2]){0});
    BARE(Win_flush_all, win);
    BARE(Win_unlock_all, win);
}

static void windows(MPI_Comm comm)
{
    MPI_Win win;
    int *memory;
    BARE(Win_allocate, sizeof data, sizeof *data, MPI_INFO_NULL, comm, &memory, &win);
    memset(memory, 0, sizeof data);
    fences(win, !me);
    REQUIRE(memory[2] == 3 && memory[12] == 5);
    groups(comm, win, !me);
    BARE(Barrier, MPI_COMM_WORLD);
    locks(win, !me);
    BARE(Win_free, &win);
    BARE(Win_create, got, sizeof got, sizeof *got, MPI_INFO_NULL, MPI_COMM_WORLD, &win);
    BARE(Win_free, &win);
}

static void files(MPI_Comm comm)
{
    MPI_File file;
    MPI_Request request;
    BARE(File_open, comm, "shared.dat", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    BARE(File_set_view, file, 0, MPI_INT, MPI_INT, "native", MPI_INFO_NULL);
    CALL(File_write_at_all, -1, 40, 0, file, 10 * me, data, 10, MPI_INT, MPI_STATUS_IGNORE);
    CALL(File_iwrite_at, -1, 8, 0, file, 20 + 2 * me, data, 2, MPI_INT, &request);
    BARE(Wait, &request, MPI_STATUS_IGNORE);
    CALL(File_iwrite_at_all, -1, 12, 0, file, 24 + 3 * me, data, 3, MPI_INT, &request);
    BARE(Wait, &request, MPI_STATUS_IGNORE);
    BARE(File_sync, file);
    CALL(File_read_at_all_begin, -1, 0, 16, file, 10, got, 4, MPI_INT);
    BARE(File_read_at_all_end, file, got, MPI_STATUS_IGNORE);
    REQUIRE(got[3] == 4);
    BARE(File_close, &file);
    REQUIRE(MPI_File_open(comm, "absent/file", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
    fprintf(truth, "[\"MPI_File_open\", -1, -1, -1]\n");
    BARE(File_open, MPI_COMM_SELF, "shared.dat", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);
    CALL(File_read_at, -1, 0, 200, file, 100, got, 50, MPI_INT, MPI_STATUS_IGNORE); /* gets 20 */
    BARE(File_close, &file);
}

static void handles(void)
{
    MPI_Comm reversed = split(MPI_COMM_WORLD, 0, -me);
    for (int i = 0; i < COUNT(data); i++)
        data[i] = i + 1;
    windows(reversed);
    files(reversed);
    BARE(Barrier, MPI_COMM_WORLD);
}

static void pause_for(long microseconds)
{
    nanosleep(&(struct timespec){0, 1000 * microseconds}, NULL);
}

/* Rank 0 polls in four ways. Rank 1 answers 100 ms after it is told that rank 0 has begun. */
static void polls(void)
{
    MPI_Request requests[2] = {MPI_REQUEST_NULL};
    int flag = 0, ended;
    for (int tag = 0; tag < 3 && me; tag++) {
        MPI_Recv(NULL, 0, MPI_INT, 0, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        pause_for(100000);
        MPI_Send(data, 5, MPI_INT, 0, tag, MPI_COMM_WORLD);
    }
    if (me)
        return;
    MPI_Irecv(got, 5, MPI_INT, 1, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Send(NULL, 0, MPI_INT, 1, 9, MPI_COMM_WORLD);
    while (!flag) {
        MPI_Test(&requests[0], &ended, MPI_STATUS_IGNORE);
        MPI_Test(&requests[1], &flag, MPI_STATUS_IGNORE);
    }
    MPI_Irecv(got, 5, MPI_INT, 1, 1, MPI_COMM_WORLD, &requests[1]);
    MPI_Send(NULL, 0, MPI_INT, 1, 9, MPI_COMM_WORLD);
    while (MPI_Testany(2, requests, &ended, &flag, MPI_STATUS_IGNORE), !flag)
        pause_for(20000);
    MPI_Send(NULL, 0, MPI_INT, 1, 9, MPI_COMM_WORLD);
    for (flag = 0; !flag;)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    MPI_Recv(got, 5, MPI_INT, 1, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Message message;
    for (int i = 0; i < 50; i++)
        MPI_Improbe(1, 3, MPI_COMM_WORLD, &flag, &message, MPI_STATUS_IGNORE);
    pause_for(300000);
}

static void killed_polling(void)
{
    for (int i = 0, flag; i < (me ? 1 : 5000); i++)
        MPI_Iprobe(!me, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);
    fprintf(truth, "[]\n");
    for (FILE *other = NULL; !other || fgetc(other) == EOF; pause_for(1000))
        other = other ? freopen(NULL, "r", other) : fopen(me ? "truth.0" : "truth.1", "r");
    raise(SIGKILL);
}

/* Two rounds of 4 partitions of 3 ints, from rank 0 to rank 1. */
static void partitions(void)
{
#if MPI_VERSION >= 4
    MPI_Request request;
    if (me)
        BARE(Precv_init, got, 4, 3, MPI_INT, 0, 7, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    else
        BARE(Psend_init, data, 4, 3, MPI_INT, 1, 7, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (int round = 0; round < 2; round++) {
        BARE(Start, &request);
        if (me) {
            for (int flag = 0; !flag;)
                MPI_Parrived(request, 0, &flag);
            fprintf(truth, "[\"MPI_Parrived\", -1, -1, -1]\n");
            CALL(Wait, 0, 0, 48, &request, MPI_STATUS_IGNORE);
            continue;
        }
        BARE(Pready, 3, request);
        BARE(Pready_range, 1, 2, request);
        CALL(Pready_list, 1, 48, 0, 1, (int[]){0}, request);
        BARE(Wait, &request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&request);
#endif
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"handles", handles},
                                                {"polls", polls},
                                                {"killed_polling", killed_polling},
                                                {"partitions", partitions}};
    return play(argc, argv, scenarios, COUNT(scenarios), MPI_THREAD_SINGLE);
}
