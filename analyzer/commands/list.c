#include "analyzer/commands/list.h"

#define CS_COMMAND(name) extern const struct cs_command cs_command_##name;
#include "analyzer/commands/list.def"
#undef CS_COMMAND

const struct cs_command *const cs_commands[] = {
#define CS_COMMAND(name) &cs_command_##name,
#include "analyzer/commands/list.def"
#undef CS_COMMAND
    NULL};
