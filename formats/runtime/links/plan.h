/* Which pairs of hosts are probed, and when. */
#ifndef CS_LINKS_PLAN_H
#define CS_LINKS_PLAN_H

#include "formats/runtime/links/links.h"

/* No host takes part in two probes of one round. */
struct cs_planned_pair {
    uint32_t round;
    uint32_t a, b;  /* hosts; a <= b */
    uint32_t tries; /* how often it has been probed */
};

struct cs_links_plan {
    struct cs_planned_pair *at; /* by round */
    size_t count, room;
};

/* Plans each host with itself, and then with all others or a sample. The caller frees plan->at. */
int cs_links_plan(struct cs_links_plan *plan, uint32_t hosts,
                  const struct cs_links_options *options, struct cs_error *err);

#endif
