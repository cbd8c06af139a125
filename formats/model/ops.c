#include "formats/model/ops.h"

#include "formats/base/text.h"

#include <string.h>
#include <strings.h>

const struct cs_op_info cs_ops[CS_OPS] = {
#define FORM(name, function, parameters, flow, traits, blocking)                                   \
    {name, function, parameters, CS_ROLE_COLLECTIVE, CS_FLOW_##flow, traits, CS_OP_##blocking},
#define CS_COLLECTIVE(Name, name, otf2, flow, traits, parameters)                                  \
    FORM(#name, "MPI_" #Name, parameters, flow, traits, name)                                      \
    FORM("i" #name, "MPI_I" #name, parameters " request", flow, (traits) | CS_NONBLOCKING, name)   \
    FORM(#name "_init", "MPI_" #Name "_init", parameters " info request", flow,                    \
         (traits) | CS_PERSISTENT, name)
#define CS_CALL(Name, name, role, traits, parameters)                                              \
    {#name, "MPI_" #Name, parameters, CS_ROLE_##role, CS_FLOW_NONE, traits, CS_OP_##name},
#include "formats/model/calls.def"
};

static const char *without_prefix(const char *name)
{
    return name + (strncasecmp(name, "MPI_", 4) == 0 ? 4 : strncasecmp(name, "MPIX_", 5) ? 0 : 5);
}

enum cs_op cs_op_find(const char *name)
{
    enum cs_op op = 0;
    while (op < CS_OPS && strcasecmp(without_prefix(name), cs_ops[op].name) != 0)
        op++;
    return op;
}

int cs_ops_parse(const char *list, bool chosen[CS_OPS], struct cs_error *err)
{
    char name[64];
    bool any = false;
    while (cs_scan_item(&list, name, sizeof name)) {
        const enum cs_op op = cs_op_find(name);
        if (op == CS_OPS) {
            struct cs_nearest nearest = {.word = without_prefix(name)};
            for (size_t i = 0; i < CS_OPS; i++)
                cs_nearest_offer(&nearest, cs_ops[i].name);
            return cs_fail_usage(err, "unknown operation '%s'; did you mean '%s'?", name,
                                 nearest.best);
        }
        any = chosen[op] = true;
    }
    return any ? 0 : cs_fail_usage(err, "the list of operations is empty");
}
