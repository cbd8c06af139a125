#include "libtrace/placement.h"

#include "formats/base/launch.h"
#include "formats/base/ranges.h"

#include <hwloc.h>
#include <unistd.h>

static void put_ranges(struct cs_buf *texts, struct cs_ranges *set)
{
    cs_ranges_sort(set);
    cs_ranges_print(set, 256, texts);
    cs_put_text(texts, "");
    cs_ranges_free(set);
}

static void put_objects(struct cs_buf *texts, hwloc_topology_t topology, hwloc_const_cpuset_t cpus,
                        hwloc_obj_type_t type)
{
    struct cs_ranges set = {0};
    for (hwloc_obj_t object = NULL;
         cpus && (object = hwloc_get_next_obj_by_type(topology, type, object));) {
        const unsigned index = type == HWLOC_OBJ_PU ? object->os_index : object->logical_index;
        if (hwloc_bitmap_intersects(object->cpuset, cpus))
            cs_ranges_add(&set, index, index);
    }
    put_ranges(texts, &set);
}

/* Only what is needed, and without hwloc moving the thread from core to core to ask each. */
static hwloc_topology_t load_topology(void)
{
    hwloc_topology_t topology;
    if (hwloc_get_api_version() >> 16 != HWLOC_API_VERSION >> 16 || hwloc_topology_init(&topology))
        return NULL;
    unsigned long flags = HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED;
#if HWLOC_API_VERSION >= 0x20500
    flags |= HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
#endif
    hwloc_topology_set_flags(topology, flags);
    hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
    hwloc_topology_set_type_filter(topology, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
    if (hwloc_topology_load(topology) == 0)
        return topology;
    hwloc_topology_destroy(topology);
    return NULL;
}

static void put_binding(struct cs_buf *texts, struct cs_rank *about)
{
    static const hwloc_obj_type_t types[] = {[CS_RANK_PACKAGES] = HWLOC_OBJ_PACKAGE,
                                             [CS_RANK_NUMA_NODES] = HWLOC_OBJ_NUMANODE,
                                             [CS_RANK_CORES] = HWLOC_OBJ_CORE,
                                             [CS_RANK_CPUS] = HWLOC_OBJ_PU};
    hwloc_topology_t topology = load_topology();
    hwloc_cpuset_t cpus = hwloc_bitmap_alloc();
    const bool known = topology && cpus && !hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_THREAD);
    for (size_t i = 0; i < CS_COUNT(types); i++)
        put_objects(texts, topology, known ? cpus : NULL, types[i]);
    if (known)
        about->number[CS_RANK_HOST_CORES] = hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_CORE);
    hwloc_bitmap_free(cpus);
    if (topology)
        hwloc_topology_destroy(topology);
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
    put_binding(texts, about);
    cs_put_text(texts, cs_job_id());
    cs_put_text(texts, cs_step_id());
    cs_put_text(texts, cs_host_name().text);
    struct cs_cursor in = cs_cursor_of(texts);
    for (size_t i = 0; i < CS_RANK_TEXTS; i++)
        about->text[i] = cs_get_text(&in);
    identity->host = cs_get_text(&in);
}
