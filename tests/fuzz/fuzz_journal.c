/* The journals of two ranks, through conversion and indexing. They are written with the product's
 * own stream, so that their checks are right. tools/fuzz_seeds.c makes such inputs. */
#include "tests/fuzz/support.h"

#include "analyzer/indexer/indexer.h"
#include "formats/folder/claim.h"
#include "formats/journal/convert.h"
#include "formats/journal/process.h"

enum { RANKS = 2, THREADS = 2 };

FUZZ_TARGET
{
    const char *folder = fuzz_folder();
    struct cs_journals journals;
    struct cs_error err;
    fuzz_write_journals(cs_cursor_over(data, size), folder, RANKS, THREADS, &journals);
    if (cs_convert(&CS_TEAM_ALONE, &journals, &(struct cs_conversion){.folder = folder}, &err) == 0)
        cs_index_build(&CS_TEAM_ALONE, cs_path("%s/" CS_ANCHOR_NAME, folder).text, folder, 0, true,
                       &err);
    cs_journals_free(&journals);
    return 0;
}
