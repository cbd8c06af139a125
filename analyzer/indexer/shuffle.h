/* Brings each page's segments together on one process, and has it analyzed there. It goes in
 * rounds of bounded size, so that no process ever holds its whole share of a trace. */
#ifndef CS_SHUFFLE_H
#define CS_SHUFFLE_H

#include "analyzer/indexer/collect.h"
#include "analyzer/indexer/page.h"

/* Collective. Appends this process's page entries to `entries`, as numbers, and leaves the
 * result of testing the clocks in the builder's statistics. */
int cs_shuffle(const struct cs_team *team, struct cs_collection *collection,
               struct cs_page_builder *builder, struct cs_buf *entries, struct cs_error *err);

#endif
