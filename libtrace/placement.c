#include "libtrace/placement.h"

#include "formats/base/ranges.h"
#include "formats/runtime/launch.h"
#include "libtrace/capture.h"
#include "libtrace/isolated.h"

#include <sched.h>
#include <unistd.h>

static void put_cpus(struct cs_buf *texts)
{
    enum { MOST_CPUS = 1 << 14 };
    cpu_set_t sets[MOST_CPUS / CPU_SETSIZE];
    struct cs_ranges cpus = {0};
    bool known = sched_getaffinity(0, sizeof sets, sets) == 0;
    for (size_t cpu = 0; known && cpu < MOST_CPUS; cpu++)
        known = !CPU_ISSET_S(cpu, sizeof sets, sets) || cs_ranges_add(&cpus, cpu, cpu);
    if (known)
        cs_ranges_print(&cpus, SIZE_MAX, texts);
    cs_put_text(texts, "");
    cs_ranges_free(&cpus);
}

static int64_t slurm_number(const char *name)
{
    const int64_t number = cs_env_number(name);
    return number < 0 ? CS_UNKNOWN : number;
}

void cs_placement_find(struct cs_identity *identity, struct cs_buf *texts)
{
    struct cs_rank *about = &identity->about;
    *about = cs_rank_unknown(0);
    about->number[CS_RANK_PID] = getpid();
    about->number[CS_RANK_SLURM_PROCID] = slurm_number("SLURM_PROCID");
    about->number[CS_RANK_SLURM_NODEID] = slurm_number("SLURM_NODEID");
    about->number[CS_RANK_SLURM_LOCALID] = slurm_number("SLURM_LOCALID");
    put_cpus(texts);
    cs_put_text(texts, cs_job_id());
    cs_put_text(texts, cs_step_id());
    cs_put_text(texts, cs_host_name().text);
    struct cs_cursor in = cs_cursor_of(texts);
    for (size_t i = CS_RANK_CPUS; i < CS_RANK_TEXTS; i++)
        about->text[i] = cs_get_text(&in);
    identity->host = cs_get_text(&in);
}

static void tell_topology(struct cs_cursor topology)
{
    CS_TELL(topology, topology);
}

void cs_placement_tell_host(void)
{
    struct cs_error ignored; /* the binding stays unknown, and MPI_Finalize tells the cause */
    const struct cs_isolated *isolated = cs_isolated_load(&ignored);
    if (isolated)
        isolated->describe_host(tell_topology);
}
