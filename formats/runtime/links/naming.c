#include "formats/runtime/links/naming.h"

#include "formats/runtime/links/component.h"

#include <dlfcn.h>
#include <stdio.h>

/* Open MPI 4 tells each peer's BTL only through its own headers, which few installations have. */
#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION == 4 && __has_include(<ompi/mca/bml/bml.h>)
#define HAVE_BML
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wpragmas"
#pragma GCC diagnostic ignored "-Wshadow"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#include <ompi_config.h>

#include <ompi/communicator/communicator.h>
#include <ompi/mca/bml/bml.h>
#pragma GCC diagnostic pop
#endif

struct version {
    char text[MPI_MAX_LIBRARY_VERSION_STRING];
};

static struct version library_version(void)
{
    struct version version = {""};
    int length;
    PMPI_Get_library_version(version.text, &length);
    return version;
}

/* MPICH lists its properties as lines of "KEY:  value". */
static const char *property(const struct version *version, const char *key)
{
    const char *at = strstr(version->text, key);
    return at ? at + strlen(key) + strspn(at + strlen(key), " \t") : "";
}

/* Open MPI's PML or the MTL below it, or MPICH's device. */
static struct cs_route messaging_layer(const struct version *version)
{
    const char *name =
        cs_component_name(dlsym(RTLD_DEFAULT, "mca_pml_base_selected_component"), "pml");
    if (strcmp(name, "cm") == 0) {
        const struct cs_component *const *mtl =
            dlsym(RTLD_DEFAULT, "ompi_mtl_base_selected_component");
        name = cs_component_name(mtl ? *mtl : NULL, "mtl");
    }
    if (!*name)
        name = property(version, "MPICH Device:");
    struct cs_route layer = {0};
    cs_links_copy_name(layer.name, sizeof layer.name, name, strcspn(name, "\n"));
    return layer;
}

void cs_name_library(char name[CS_LINKS_NAME_SIZE])
{
    const struct version version = library_version();
    const struct cs_route layer = messaging_layer(&version);
    const char *mpich = property(&version, "MPICH Version:");
    const char *title = *mpich ? mpich : version.text;
    char text[2 * CS_LINKS_NAME_SIZE];
    snprintf(text, sizeof text, "%s%.*s%s%s", *mpich ? "MPICH " : "",
             (int)CS_MIN(strcspn(title, ",\n"), 40), title, *layer.name ? ", " : "", layer.name);
    cs_links_copy_name(name, CS_LINKS_NAME_SIZE, text, sizeof text);
}

#ifdef HAVE_BML
#define SPELL(major, minor, release) #major "." #minor "." #release
#define BUILD_OF(...) "Open MPI v" SPELL(__VA_ARGS__) ", package: " OPAL_PACKAGE_STRING ","

/* The structures are private, so they are read only in the very build that the headers describe. */
static const char *first_btl(const struct version *version, MPI_Comm comm, uint32_t peer)
{
    static const char build[] =
        BUILD_OF(OMPI_MAJOR_VERSION, OMPI_MINOR_VERSION, OMPI_RELEASE_VERSION);
    if (strncmp(version->text, build, sizeof build - 1) != 0 ||
        comm->super.s_base.obj_class != dlsym(RTLD_DEFAULT, "ompi_communicator_t_class") ||
        comm->super.s_base.obj_class->cls_sizeof != sizeof *comm ||
        !OMPI_GROUP_IS_DENSE(comm->c_remote_group))
        return "";
    ompi_proc_t *process = comm->c_remote_group->grp_proc_pointers[peer];
    if (!process || ompi_proc_is_sentinel(process))
        return "";
    const mca_bml_base_endpoint_t *endpoint = process->proc_endpoints[OMPI_PROC_ENDPOINT_TAG_BML];
    if (!endpoint || !endpoint->btl_send.arr_size)
        return "";
    return endpoint->btl_send.bml_btls[0].btl->btl_component->btl_version.mca_component_name;
}
#else
static const char *first_btl(const struct version *version CS_UNUSED, MPI_Comm comm CS_UNUSED,
                             uint32_t peer CS_UNUSED)
{
    return "";
}
#endif

struct cs_route cs_name_route(MPI_Comm comm, uint32_t peer)
{
    const struct version version = library_version();
    struct cs_route route = messaging_layer(&version);
    if (strcmp(route.name, "ob1") == 0) {
        cs_links_copy_name(route.name, sizeof route.name, first_btl(&version, comm, peer),
                           sizeof route.name);
        route.exact = route.name[0] != '\0';
    }
    return route;
}
