/* Where the ranks ran: their hosts, and how they were bound to cores. */
#ifndef CS_ANALYSIS_PLACEMENT_H
#define CS_ANALYSIS_PLACEMENT_H

#include "analyzer/query/index.h"

enum cs_binding_state {
    CS_BINDING_UNKNOWN,
    CS_BOUND,
    CS_UNBOUND, /* it may run on several cores that other ranks may use too */
    CS_SHARING, /* its cores have more ranks than they can run at once */
};

/* Returns each rank's cs_binding_state. The caller frees the array. */
uint8_t *cs_find_bindings(const struct cs_defs *defs);

/* Returns false if some rank ran on the host "unknown", as in an import without location files. */
bool cs_hosts_known(const struct cs_defs *defs);

#endif
