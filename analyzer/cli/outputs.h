/* Where a command may write: never over its own input, or over a part of any trace. */
#ifndef CS_OUTPUTS_H
#define CS_OUTPUTS_H

#include "analyzer/cli/command.h"

/* Fails as a usage error if `path`, after all links, is or lies in a part of a trace. */
int cs_output_check(const char *path, struct cs_error *err);

/* Checks each file and folder that the command's options name as an output: as above, against the
 * command's inputs and other outputs, and "-" where the command cannot write to standard output. */
int cs_outputs_check(const struct cs_command *command, const struct cs_args *args,
                     struct cs_error *err);

#endif
