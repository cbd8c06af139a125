#include "analyzer/tuner/library.h"

#include "analyzer/tuner/ompi_internals.h"
#include "formats/base/file.h"

#include <strings.h>

#define DYNAMIC "coll_tuned_use_dynamic_rules"
#define RULES "coll_tuned_dynamic_rules_filename"
#define PRIORITY "coll_tuned_priority"

enum { TOP_PRIORITY = 1000 };

enum cs_rules_format cs_library_rules_format(void)
{
    static const char lead[] = "Open MPI v";
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    const char *name = strstr(version, lead);
    return name && strtol(name + strlen(lead), NULL, 10) >= 6 ? CS_RULES_JSON : CS_RULES_CLASSIC;
}

int cs_library_prepare(struct cs_error *err)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    if (!strstr(version, "Open MPI"))
        return cs_fail(err,
                       "tune writes Open MPI rules only, and this collscope was built with "
                       "%.*s; build it with Open MPI's mpicc to tune that library",
                       (int)strcspn(version, " ,\n"), version);
    setenv("OMPI_MCA_" DYNAMIC, "1", 1);
    setenv("OMPI_MCA_" RULES, "", 1);
    return 0;
}

struct variable {
    int index;
    char name[128];
    MPI_Datatype type;
    MPI_T_enum values;
};

static bool describe(int index, struct variable *variable)
{
    int name_size = sizeof variable->name, no_text = 0, verbosity, binding, scope;
    variable->index = index;
    return MPI_T_cvar_get_info(index, variable->name, &name_size, &verbosity, &variable->type,
                               &variable->values, NULL, &no_text, &binding, &scope) == MPI_SUCCESS;
}

static bool find(const char *name, struct variable *variable)
{
    int index;
    return MPI_T_cvar_get_index(name, &index) == MPI_SUCCESS && describe(index, variable);
}

/* Reads or writes an int. */
static bool transfer(const struct variable *variable, bool write, int *value)
{
    MPI_T_cvar_handle handle;
    int count;
    if (variable->type != MPI_INT ||
        MPI_T_cvar_handle_alloc(variable->index, NULL, &handle, &count) != MPI_SUCCESS)
        return false;
    const int code = write ? MPI_T_cvar_write(handle, value) : MPI_T_cvar_read(handle, value);
    MPI_T_cvar_handle_free(&handle);
    return code == MPI_SUCCESS;
}

static int get(const char *name)
{
    struct variable variable;
    int value = 0;
    return find(name, &variable) && transfer(&variable, false, &value) ? value : 0;
}

/* Returns NULL unless the variable exists with that type and the library tells where it is. */
static void *storage_of(const char *name, MPI_Datatype type)
{
    struct variable variable;
    return find(name, &variable) && variable.type == type ? cs_ompi_storage(variable.index) : NULL;
}

/* Writes through MPI_T where that is allowed. Otherwise it writes to the variable's storage, after
 * checking that this holds the value that MPI_T reads. */
static bool set(const char *name, int value)
{
    struct variable variable;
    if (!find(name, &variable) || variable.type != MPI_INT)
        return false;
    if (get(name) == value || transfer(&variable, true, &value))
        return true;
    int *storage = storage_of(name, MPI_INT);
    if (storage && *storage == get(name))
        *storage = value;
    return get(name) == value;
}

/* Sets whether new communicators follow forced algorithms and the rules file. They do from the
 * start, so only switching that off can fail. */
static bool set_dynamic(bool on)
{
    bool *storage = storage_of(DYNAMIC, MPI_C_BOOL);
    if (storage)
        *storage = on;
    return storage || on;
}

static struct cs_path parameter(enum cs_tuned op, const char *suffix)
{
    return cs_path("coll_tuned_%s_algorithm%s", cs_tuned[op].name, suffix);
}

static void list_algorithms(struct cs_library *library, enum cs_tuned op)
{
    struct variable variable;
    int count, no_name = 0;
    if (!find(parameter(op, "").text, &variable) || variable.values == MPI_T_ENUM_NULL ||
        MPI_T_enum_get_info(variable.values, &count, NULL, &no_name) != MPI_SUCCESS)
        return;
    struct cs_choice choice = {.fanout = (uint32_t)get(parameter(op, "_chain_fanout").text),
                               .segment = (uint32_t)get(parameter(op, "_segmentsize").text)};
    for (int i = 0; i < count && library->algorithms[op].count < CS_MOST_ALGORITHMS; i++) {
        int value, size = sizeof choice.name;
        if (MPI_T_enum_get_item(variable.values, i, &value, choice.name, &size) != MPI_SUCCESS ||
            value <= 0)
            continue;
        choice.algorithm = (uint32_t)value;
        library->algorithms[op].at[library->algorithms[op].count++] = choice;
    }
    library->algorithms[op].forced = get(variable.name) != 0;
    set(variable.name, 0);
}

static void list_other_components(struct cs_library *library)
{
    /* These hand calls on to tuned, or serve only calls that tuned does not. */
    static const char harmless[] =
        " tuned self inter libnbc sync monitoring cuda accelerator ftagree demo ";
    int count = 0;
    MPI_T_cvar_get_num(&count);
    for (int i = 0; i < count; i++) {
        struct variable variable;
        char component[24];
        int end = 0;
        if (!describe(i, &variable) ||
            sscanf(variable.name, "coll_%23[a-z0-9]_priority%n", component, &end) != 1 || !end ||
            variable.name[end] || strstr(harmless, cs_path(" %s ", component).text) ||
            get(variable.name) <= library->priority)
            continue;
        for (int several = strcmp(component, "han") == 0; several < 2; several++) {
            char *list = library->other_components[several];
            const size_t used = strlen(list);
            snprintf(list + used, sizeof library->other_components[0] - used, "%s%s",
                     used ? "+" : "", component);
        }
    }
}

int cs_library_open(struct cs_library *library, struct cs_error *err)
{
    int provided;
    *library = (struct cs_library){.format = cs_library_rules_format()};
    if (MPI_T_init_thread(MPI_THREAD_SINGLE, &provided) != MPI_SUCCESS)
        return cs_fail(err, "the MPI library's tool interface, MPI_T, does not start");
    for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++)
        list_algorithms(library, op);
    if (!library->algorithms[CS_TUNED_BCAST].count)
        return cs_fail(err, "Open MPI's tuned component is not loaded; "
                            "check the 'coll' parameter (OMPI_MCA_coll or --mca coll)");
    set_dynamic(false);
    library->priority = get(PRIORITY);
    list_other_components(library);
    return 0;
}

void cs_library_close(void)
{
    MPI_T_finalize();
}

int cs_library_load(const char *path, struct cs_error *err)
{
    const char **storage = storage_of(RULES, MPI_CHAR);
    bool loaded = false;
    if (storage) {
        const char *former = *storage;
        *storage = path;
        set_dynamic(true);
        loaded = cs_ompi_reopen_tuned();
        *storage = former;
    }
    if (!set_dynamic(false) || !loaded)
        return cs_fail(err, "this Open MPI does not let collscope switch rules on and off");
    return 0;
}

int cs_library_accept_invalid(const struct cs_library *library, struct cs_error *err)
{
    for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++) {
        const char *names[CS_INVALID_ALGORITHM + 1] = {"ignore", [CS_INVALID_ALGORITHM] =
                                                                     "invalid"};
        CS_EACH (choice, library->algorithms[op])
            if (choice->algorithm < CS_INVALID_ALGORITHM)
                names[choice->algorithm] = choice->name;
        if (!cs_ompi_accept_algorithms(cs_tuned[op].id, names, CS_INVALID_ALGORITHM))
            return cs_fail(err, "this Open MPI does not let collscope prove JSON rules");
    }
    return 0;
}

const struct cs_choice *cs_library_find(const struct cs_library *library, enum cs_tuned op,
                                        const struct cs_rule *rule)
{
    static const struct cs_choice built_in = {.name = CS_BUILT_IN_NAME};
    if (!rule->by_name && !rule->choice.algorithm)
        return &built_in;
    for (size_t i = 0; i < library->algorithms[op].count; i++) {
        const struct cs_choice *choice = &library->algorithms[op].at[i];
        if (rule->by_name ? strcasecmp(choice->name, rule->choice.name) == 0
                          : choice->algorithm == rule->choice.algorithm)
            return choice;
    }
    return NULL;
}

MPI_Comm cs_library_switch(const struct cs_library *library, MPI_Comm parent, enum cs_tuned op,
                           uint32_t algorithm)
{
    const bool forced = algorithm && algorithm < CS_BY_RULES;
    const bool outrank = algorithm != CS_OTHER_COMPONENT && library->other_components[1][0];
    MPI_Comm comm = MPI_COMM_NULL;
    set_dynamic(forced || algorithm == CS_BY_RULES);
    if ((!outrank || set(PRIORITY, TOP_PRIORITY)) &&
        (!forced || set(parameter(op, "").text, (int)algorithm))) {
        MPI_Comm_dup(parent, &comm);
        MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    }
    set(parameter(op, "").text, 0);
    set(PRIORITY, library->priority);
    set_dynamic(false);
    return comm;
}
