/* Brings each page's segments together on one process, and has it analyzed there. It goes in
 * rounds of bounded size, so that no process ever holds its whole share of a trace. */
#ifndef CS_SHUFFLE_H
#define CS_SHUFFLE_H

#include "analyzer/indexer/collect.h"
#include "analyzer/indexer/page.h"

/* Collective. Appends a cs_page_entry to `directory`, as numbers, for each page that this process
 * has analyzed. The result of testing the clocks goes into the builder's statistics. It fails on
 * all ranks alike. */
int cs_shuffle(const struct cs_team *team, struct cs_collection *collection,
               struct cs_page_builder *builder, struct cs_buf *directory, struct cs_error *err);

#endif
