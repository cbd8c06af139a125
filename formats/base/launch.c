#include "formats/base/launch.h"

#include "formats/base/file.h"
#include "formats/base/hash.h"
#include "formats/base/text.h"

#include <sys/socket.h>

int64_t cs_env_number(const char *name)
{
    uint64_t number;
    return cs_parse_number(getenv(name), &number) && number <= INT64_MAX ? (int64_t)number : -1;
}

struct cs_launch cs_launch(void)
{
    /* An MPI launcher inside a Slurm job passes Slurm's variables on, so its own come first. */
    static const struct {
        const char *rank, *size;
        bool wired;
    } sources[] = {
        {"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", true},
        {"PMI_RANK", "PMI_SIZE", true},
        {"PMIX_RANK", "SLURM_STEP_NUM_TASKS", true},
        {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", false},
    };
    for (size_t i = 0; i < CS_COUNT(sources); i++) {
        const int64_t rank = cs_env_number(sources[i].rank);
        const int64_t size = cs_env_number(sources[i].size);
        if (rank >= 0 && (size > rank || sources[i].wired))
            return (struct cs_launch){(uint32_t)rank, size > rank ? (uint32_t)size : 0,
                                      sources[i].wired};
    }
    return (struct cs_launch){0, 1, false};
}

static const char *env_text(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

const char *cs_job_id(void)
{
    static const char *const names[] = {"SLURM_JOB_ID", "LSB_JOBID", "PBS_JOBID"};
    const char *id = NULL;
    for (size_t i = 0; i < CS_COUNT(names) && !id; i++)
        id = env_text(names[i]);
    return id;
}

const char *cs_step_id(void)
{
    return env_text("SLURM_STEP_ID");
}

/* Hydra puts no job name in the environment, but each of its proxies, which is at the other end of
 * PMI_FD, has the address of the one mpiexec on its command line. */
static uint64_t hydra_id(void)
{
    struct ucred proxy;
    socklen_t size = sizeof proxy;
    if (getsockopt((int)cs_env_number("PMI_FD"), SOL_SOCKET, SO_PEERCRED, &proxy, &size) < 0)
        return 0;
    struct cs_buf line = {0};
    struct cs_error ignored;
    cs_read_file(cs_path("/proc/%ld/cmdline", (long)proxy.pid).text, 1 << 16, &line, &ignored);
    uint64_t id = 0;
    for (struct cs_cursor in = cs_cursor_of(&line); cs_left(&in) && !id;)
        if (strcmp(cs_get_text(&in), "--control-port") == 0)
            id = cs_hash_text(cs_get_text(&in), 0);
    cs_buf_free(&line);
    return id;
}

uint64_t cs_launch_id(void)
{
    static const char *const names[] = {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports",
                                        "SLURM_JOB_ID", "SLURM_STEP_ID", "SLURM_RESTART_COUNT"};
    uint64_t id = hydra_id();
    if (id || (!env_text("PMIX_NAMESPACE") && !cs_step_id()))
        return id;
    /* Ranks on mpirun's own host are in no Slurm step, while the others are. */
    const size_t count = env_text("OMPI_COMM_WORLD_RANK") ? 2 : CS_COUNT(names);
    for (size_t i = 0; i < count; i++)
        id = cs_hash_text(env_text(names[i]), id + 1);
    return id;
}
