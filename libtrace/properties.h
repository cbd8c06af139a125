/* What a trace says about the run as a whole. */
#ifndef CS_PROPERTIES_H
#define CS_PROPERTIES_H

#include "formats/runtime/settings.h"
#include "formats/runtime/team.h"

/* Records the command, the MPI library, the job and the settings. */
void cs_properties_tell(void);

/* Collective. If the settings ask for it at this moment, maps the transports between the hosts, and
 * prints and records the map. `team` is NULL in a job that sends no messages. */
void cs_properties_map_links(const struct cs_team *team, enum cs_moment now);

#endif
