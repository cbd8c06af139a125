/* Turns the marks of one rank's calls into steps, with the keys that tie them to other ranks'. */
#ifndef CS_STEPS_H
#define CS_STEPS_H

#include "analyzer/replay/script_writer.h"
#include "formats/otf2/reader.h"

struct cs_step_maker;

/* `defs` must outlive it. */
struct cs_step_maker *cs_step_maker_create(const struct cs_defs *defs);
void cs_step_maker_free(struct cs_step_maker *maker);

void cs_step_maker_begin_rank(struct cs_step_maker *maker, uint32_t rank);

/* Takes note of the descriptions of the rank's next thread. Call it for the threads in order. */
void cs_step_maker_describe(struct cs_step_maker *maker,
                            const struct cs_descriptions *descriptions);

/* Appends the steps of the rank's next call, which that thread made. The script must stay in place
 * until the rank ends, because keys are filled in later. */
void cs_step_maker_add(struct cs_step_maker *maker, struct cs_script_writer *script,
                       uint32_t thread, const struct cs_call_event *event);

/* Appends the steps of MPI_Finalize, in which all ranks may wait for each other. */
void cs_step_maker_finalize(struct cs_step_maker *maker, struct cs_script_writer *script,
                            bool returns);

/* Fills in the last keys, and appends the rank's tallies. */
void cs_step_maker_end_rank(struct cs_step_maker *maker, struct cs_buf *tallies);

#endif
