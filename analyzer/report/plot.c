#include "analyzer/report/plot.h"

void cs_pictures_report(struct cs_out *out, const struct cs_pictures *pictures)
{
    cs_out_field(out, "folder", NULL, cs_text(pictures->folder));
    cs_out_field(out, "drawn", NULL, cs_count(pictures->drawn));
    cs_out_field(out, "kept", NULL, cs_count(pictures->kept));
    if (pictures->drawn + pictures->kept == 1)
        cs_out_say(out, "%s", pictures->first.text);
    else
        cs_out_say(out, "Drew %s picture%s in %s", CS_WORD(cs_count(pictures->drawn)),
                   cs_plural(pictures->drawn), pictures->folder);
    if (pictures->kept && pictures->drawn + pictures->kept > 1)
        cs_out_say(out, "Kept %s from before", CS_WORD(cs_count(pictures->kept)));
}
