#include "formats/runtime/launch.h"

#include "formats/base/hash.h"
#include "formats/base/text.h"
#include "formats/runtime/proc_status.h"

#include <sys/socket.h>
#include <unistd.h>

int64_t cs_env_number(const char *name)
{
    uint64_t number;
    return cs_parse_number(getenv(name), &number) && number <= INT64_MAX ? (int64_t)number : -1;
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

/* A launcher, as the names of its variables. */
struct launcher {
    const char *rank, *size;
    const char *id[3]; /* without the first, the launch has no id */
};

static const struct launcher open_mpi = {
    "OMPI_COMM_WORLD_RANK",
    "OMPI_COMM_WORLD_SIZE",
    {"PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"}};
static const struct launcher hydra = {"PMI_RANK", "PMI_SIZE", {"I_MPI_HYDRA_UUID"}};
static const struct launcher hydra_by_port = {"PMI_ID", NULL, {"I_MPI_HYDRA_UUID"}};
static const struct launcher flux = {
    "FLUX_TASK_RANK", "FLUX_JOB_SIZE", {"FLUX_JOB_ID", "FLUX_JOB_ID_PATH"}};
static const struct launcher pals = {"PALS_RANKID", "PMI_SIZE", {"PALS_APID"}};
static const struct launcher alps = {"ALPS_APP_PE", NULL, {"ALPS_APP_ID"}};
static const struct launcher other_pmix = {"PMIX_RANK", NULL, {"PMIX_NAMESPACE", "LSB_JOBID"}};
static const struct launcher other_pmi = {"PMI_RANK", "PMI_SIZE", {NULL}};
static const struct launcher srun = {"SLURM_PROCID",
                                     "SLURM_STEP_NUM_TASKS",
                                     {"SLURM_STEP_ID", "SLURM_JOB_ID", "SLURM_RESTART_COUNT"}};

static bool has_rank(const struct launcher *launcher)
{
    return cs_env_number(launcher->rank) >= 0;
}

static bool is_hydra_proxy(const struct cs_proc_status *process)
{
    return strcmp(process->name, "hydra_pmi_proxy") == 0 || strcmp(process->name, "pmi_proxy") == 0;
}

/* Hydra's proxy if it is at the other end of PMI_FD, or 0. */
static pid_t proxy_at_descriptor(void)
{
    const int64_t fd = cs_env_number("PMI_FD");
    struct ucred peer;
    socklen_t size = sizeof peer;
    if (fd < 0 || getsockopt((int)fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0)
        return 0;
    const struct cs_proc_status process = cs_process_of(peer.pid);
    return is_hydra_proxy(&process) ? peer.pid : 0;
}

/* Hydra's proxy if it is an ancestor, or 0. One that only started Flux does not count. */
static pid_t proxy_above(void)
{
    for (pid_t pid = getppid(); pid > 0;) {
        const struct cs_proc_status process = cs_process_of(pid);
        if (is_hydra_proxy(&process))
            return pid;
        pid = strcmp(process.name, "flux-shell") == 0 ? 0 : process.parent;
    }
    return 0;
}

/* Slurm's plugins name a step "JOB.STEP" or "slurm.pmix.JOB.STEP". Returns STEP, or NULL. */
static const char *step_named_by(const char *variable)
{
    static const char prefix[] = "slurm.pmix.";
    const char *at = env_text(variable) ?: "";
    uint64_t number;
    at += strncmp(at, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0;
    return cs_scan_number(&at, &number) && cs_scan_char(&at, '.') && cs_parse_number(at, &number)
               ? at
               : NULL;
}

/* The variables of an outer step's plugin stay in the environment, but join nothing. */
static bool step_has_plugin(void)
{
    static const char *const names[] = {"PMIX_NAMESPACE", "PMI_JOBID", "PALS_APID"};
    for (size_t i = 0; cs_step_id() && i < CS_COUNT(names); i++)
        if (strcmp(step_named_by(names[i]) ?: "", cs_step_id()) == 0)
            return true;
    return false;
}

/* NULL without a launcher. *proxy becomes Hydra's proxy, or 0. */
static const struct launcher *find_launcher(pid_t *proxy)
{
    *proxy = 0;
    if (has_rank(&open_mpi))
        return &open_mpi;
    const bool by_port = env_text("PMI_PORT") && has_rank(&hydra_by_port);
    const struct launcher *pmi = by_port ? &hydra_by_port : has_rank(&hydra) ? &hydra : NULL;
    if (has_rank(&hydra) && (*proxy = proxy_at_descriptor()))
        return &hydra;
    if (pmi && (*proxy = proxy_above()))
        return pmi;
    if (has_rank(&flux))
        return &flux;
    const bool in_step = has_rank(&srun) && cs_env_number(srun.size) > cs_env_number(srun.rank);
    if (has_rank(&pals) && !(in_step && step_named_by("PALS_APID")))
        return &pals;
    if (has_rank(&alps))
        return &alps;
    if (pmi && (by_port || env_text("MPI_LOCALNRANKS")))
        return pmi; /* a container hides the proxy */
    if (has_rank(&other_pmix) && !(in_step && step_named_by("PMIX_NAMESPACE")))
        return &other_pmix;
    if (pmi && !(in_step && env_text("PMI_JOBID")))
        return &other_pmi;
    return in_step ? &srun : NULL;
}

struct cs_launch cs_launch(void)
{
    pid_t proxy;
    const struct launcher *launcher = find_launcher(&proxy);
    if (!launcher)
        return (struct cs_launch){.size = 1};
    const int64_t rank = cs_env_number(launcher->rank);
    const int64_t size = launcher->size ? cs_env_number(launcher->size) : 0;
    return (struct cs_launch){(uint32_t)rank, size > rank ? (uint32_t)size : 0,
                              launcher != &srun || step_has_plugin(), launcher->rank};
}

/* MPICH's Hydra puts no job name in the environment, but each proxy has on its command line the
 * address of the one mpiexec, and a group number that each MPI_Comm_spawn raises. */
static uint64_t id_of_proxy(pid_t proxy)
{
    struct cs_buf words = cs_process_words(proxy, "cmdline");
    const char *address = NULL, *group = NULL;
    for (const char *word = NULL; (word = cs_next_word(&words, word));)
        if (strcmp(word, "--control-port") == 0)
            address = cs_next_word(&words, word);
        else if (strcmp(word, "--pgid") == 0)
            group = cs_next_word(&words, word);
    const uint64_t id = address ? cs_hash_text(address, cs_hash_text(group, 0)) : 0;
    cs_buf_free(&words);
    return id;
}

uint64_t cs_launch_id(void)
{
    pid_t proxy;
    const struct launcher *launcher = find_launcher(&proxy);
    uint64_t id = proxy ? id_of_proxy(proxy) : 0;
    if (id || !launcher || !launcher->id[0] || !env_text(launcher->id[0]))
        return id;
    /* Intel's variable names the mpiexec, which a spawned job shares with its parent. */
    if ((launcher == &hydra || launcher == &hydra_by_port) && cs_env_number("PMI_SPAWNED") > 0)
        return 0;
    for (size_t i = 0; i < CS_COUNT(launcher->id) && launcher->id[i]; i++)
        id = cs_hash_text(env_text(launcher->id[i]), id + 1);
    return id;
}
