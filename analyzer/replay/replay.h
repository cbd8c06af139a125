/* Replays a run's dependencies, for its waits, their causes, the savings and the critical path.
 *
 * While the archive is read, the recorder reduces each thread to a script. Process 0 then sweeps
 * all scripts in the order of time and explains each wait, passes the costs on backwards, and
 * sweeps once more for the savings. Scripts and waits lie in scratch files. */
#ifndef CS_REPLAY_H
#define CS_REPLAY_H

#include "analyzer/replay/message.h"
#include "analyzer/replay/recorder.h"
#include "formats/index/causes.h"

/* Collective. Fills the zeroed `results` of process 0, whose owner frees them also on failure.
 * `sink` may be NULL. */
int cs_replay_run(const struct cs_team *team, const struct cs_defs *defs,
                  struct cs_recording *recording, const struct cs_message_sink *sink,
                  struct cs_replay_results *results, struct cs_error *err);

#endif
