/* The names by which a user refers to calls and call sites. Filters match them, and error messages
 * and reports print them. */
#ifndef CS_IDS_H
#define CS_IDS_H

#include "formats/index/records.h"

struct cs_name {
    char text[256];
};

/* Formats a name as printf does, and cuts it short if it is too long. */
struct cs_name cs_name_of(const char *format, ...) CS_PRINTF(1, 2);

/* "world:alltoallv". The second and later persistent requests of an operation have ".1", ".2". */
struct cs_name cs_series_id(const struct cs_defs *defs, uint64_t comm, uint64_t op,
                            uint64_t instance);

/* "world:alltoallv:7" */
struct cs_name cs_call_id(const struct cs_defs *defs, const struct cs_page_entry *page,
                          uint64_t number);

/* "solve (cg.c:41)", or "solve", or "app+0x1f2e". */
struct cs_name cs_frame_text(const struct cs_frame *frame);

/* The innermost frame; in a foreign archive, the enclosing region. "unknown" for CS_NONE. */
struct cs_name cs_site_text(const struct cs_defs *defs, uint32_t site);

/* The frame of a site that is `level` callers above the MPI call, or NULL if the trace lacks it. */
static inline const struct cs_frame *cs_site_frame(const struct cs_defs *defs, uint32_t site,
                                                   uint32_t level)
{
    return site < defs->sites.count && level < defs->sites.at[site].depth
               ? &defs->frames.at[defs->sites.at[site].first + level]
               : NULL;
}

/* Equal for the frames of one source line, or of one address where the line is unknown. */
uint64_t cs_frame_key(const struct cs_frame *frame);

/* The level of the first frame that tells a site from all others. It is above 0 where the program
 * calls MPI through a function of its own. This looks at every site. */
uint32_t cs_site_distinct_level(const struct cs_defs *defs, uint32_t site);

/* As cs_site_text(), but for that frame. */
struct cs_name cs_site_distinct_text(const struct cs_defs *defs, uint32_t site);

#endif
