#include "analyzer/base/xalloc.h"

#include "formats/runtime/team.h"

void cs_out_of_memory(void)
{
    cs_team_abort_all("out of memory");
}
