#include "analyzer/report/recover.h"

#include "analyzer/report/endings.h"

void cs_recovery_report(struct cs_out *out, const struct cs_defs *defs, const char *anchor,
                        bool journals)
{
    const bool complete = cs_defs_complete(defs);
    cs_out_say(out, "%s%s: %s ranks, %s.", journals ? "" : "There are no journals to recover. ",
               anchor, CS_WORD(cs_count(defs->ranks.count)),
               complete ? "complete" : "incomplete; 'analyze' says why");
    cs_out_field(out, "archive", NULL, cs_text(anchor));
    cs_out_field(out, "ranks", NULL, cs_count(defs->ranks.count));
    cs_missed_note(defs, out);
    cs_completeness_out(defs, out);
}
