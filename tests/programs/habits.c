/* Things that programs do around MPI. The argument picks one; each makes barriers on the world. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void require(int truth)
{
    if (!truth)
        abort();
}

static void barrier(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
}

static void start_children(void)
{
    int status;
    char line[16];
    const pid_t child = fork();
    if (child == 0)
        exit(7);
    require(waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 7);
    require(system("/bin/true; /bin/true") == 0); /* NOLINT(cert-env33-c) */
    FILE *pipe = popen("/bin/echo piped", "r");   /* NOLINT(cert-env33-c) */
    require(pipe && fgets(line, sizeof line, pipe) && strcmp(line, "piped\n") == 0);
    require(pclose(pipe) == 0);
}

static void spawn(char *program)
{
    MPI_Comm other;
    MPI_Comm_get_parent(&other);
    if (other == MPI_COMM_NULL) {
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
        if (MPI_Comm_spawn(program, (char *[]){"spawn", NULL}, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                           &other, MPI_ERRCODES_IGNORE) != MPI_SUCCESS) {
            puts("cannot spawn");
            return;
        }
    } else {
        barrier();
    }
    MPI_Barrier(other);
    MPI_Comm_disconnect(&other);
}

static int on_delete(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)comm, (void)key, (void)value, (void)extra;
    barrier();
    return MPI_SUCCESS;
}

static void finish(void)
{
    barrier();
    MPI_Finalize();
}

#if MPI_VERSION >= 4
static void use_session(int with_world)
{
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    int sum = 1;
    if (with_world)
        MPI_Init(NULL, NULL);
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "habits", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
    printf("sum %d\n", sum);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    if (with_world)
        finish();
    MPI_Session_finalize(&session);
}
#endif

int main(int argc, char **argv)
{
    const char *habit = argc > 1 ? argv[1] : "";
    int key;
#if MPI_VERSION >= 4
    if (strstr(habit, "session")) {
        use_session(strcmp(habit, "session-and-world") == 0);
        return 0;
    }
#endif
    MPI_Init(&argc, &argv);
    barrier();
    if (strcmp(habit, "children") == 0)
        start_children();
    if (strcmp(habit, "spawn") == 0)
        spawn(argv[0]);
    if (strcmp(habit, "region") == 0)
        MPI_Pcontrol(1, "solver", 42);
    if (strcmp(habit, "callback") == 0) {
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    }
    if (strcmp(habit, "atexit") == 0)
        return atexit(finish);
    finish();
    return 0;
}
