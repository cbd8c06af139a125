/* The journals of two ranks, through conversion and indexing. They are written with the product's
 * own stream, so that their checks are right. tools/fuzz_seeds.c makes such inputs. */
#include "tests/fuzz/support.h"

#include "analyzer/indexer/indexer.h"
#include "formats/folder.h"
#include "formats/journal/convert.h"
#include "formats/journal/process.h"

enum { RANKS = 2, THREADS = 2 };

FUZZ_TARGET
{
    const char *folder = fuzz_folder();
    struct cs_cursor in = cs_cursor_over(data, size);
    for (uint32_t rank = 0; rank < RANKS; rank++) {
        fuzz_write_stream(&in, cs_process_path(folder, rank));
        for (uint32_t thread = 0; thread < THREADS; thread++)
            fuzz_write_stream(&in, cs_thread_path(folder, rank, thread));
    }
    struct cs_error err;
    if (cs_convert(&CS_TEAM_ALONE, folder, RANKS, folder, NULL, NULL, &err) == 0)
        cs_index_build(&CS_TEAM_ALONE, cs_path("%s/" CS_ANCHOR_NAME, folder).text, folder, 0, true,
                       &err);
    return 0;
}
