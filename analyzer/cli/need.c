#include "analyzer/cli/need.h"

#include "formats/base/team.h"

void cs_out_of_memory(void)
{
    cs_team_desert("out of memory");
}
