/* The table of subcommands, made from list.def. */
#ifndef CS_COMMAND_LIST_H
#define CS_COMMAND_LIST_H

#include "analyzer/cli/command.h"

/* All commands in the order of the help, ending with NULL. */
extern const struct cs_command *const cs_commands[];

#endif
