#include "libtrace/isolated/describe_host.h"

#include "formats/journal/topology.h"

#include <hwloc.h>
#include <unistd.h>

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

static void put_objects(struct cs_buf *to, hwloc_topology_t topology, enum cs_rank_text level,
                        hwloc_obj_type_t type)
{
    struct cs_ranges cpus = {0};
    for (hwloc_obj_t object = NULL;
         (object = hwloc_get_next_obj_by_type(topology, type, object));) {
        cpus.count = 0;
        for (int cpu = -1; (cpu = hwloc_bitmap_next(object->cpuset, cpu)) >= 0;)
            to->failed = !cs_ranges_add(&cpus, (uint64_t)cpu, (uint64_t)cpu) || to->failed;
        cs_topology_put(to, level, object->logical_index, &cpus);
    }
    cs_ranges_free(&cpus);
}

void cs_describe_host(struct cs_buf *to)
{
    /* The job's HWLOC_ variables may describe another machine, and plugins are slow to load. This
     * `environ` is that of our own libc. */
    static char *clean[] = {"HWLOC_PLUGINS_PATH=", "HWLOC_HIDE_ERRORS=2", NULL};
    char **const environment = environ;
    environ = clean;
    hwloc_topology_t topology = load_topology();
    if (topology) {
        put_objects(to, topology, CS_RANK_PACKAGES, HWLOC_OBJ_PACKAGE);
        put_objects(to, topology, CS_RANK_NUMA_NODES, HWLOC_OBJ_NUMANODE);
        put_objects(to, topology, CS_RANK_CORES, HWLOC_OBJ_CORE);
        hwloc_topology_destroy(topology);
    }
    environ = environment;
}
