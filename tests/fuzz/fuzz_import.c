/* A data set of collective_profiler: files parted by form feeds, each with its name on its first
 * line. What is imported must be a sound archive. */
#include "tests/fuzz/support.h"

#include "analyzer/indexer/indexer.h"
#include "formats/folder/claim.h"
#include "formats/profiler/import.h"

/* Large data sets are no fault, but slow to write. */
enum { MOST_RANKS = 8, MOST_CALLS = 1000 };

static struct cs_cursor take_until(struct cs_cursor *in, char end)
{
    const uint8_t *found = memchr(in->at, end, cs_left(in));
    const struct cs_cursor taken = cs_get_bytes(in, (size_t)((found ?: in->end) - in->at));
    cs_get_bytes(in, found != NULL);
    return taken;
}

FUZZ_TARGET
{
    const char *folder = fuzz_folder();
    struct cs_error err;
    for (struct cs_cursor in = cs_cursor_over(data, size); cs_left(&in);) {
        struct cs_cursor file = take_until(&in, '\f');
        char *name = fuzz_text(take_until(&file, '\n'));
        if (!strchr(name, '/') && (strstr(name, ".md") || strstr(name, ".txt")))
            cs_write_file(cs_path("%s/%s", folder, name).text, file.at, cs_left(&file), &err);
        free(name);
    }
    struct cs_dataset *set = cs_dataset_read(&folder, 1, CS_NONE, &err);
    if (set && cs_dataset_defs(set)->ranks.count <= MOST_RANKS &&
        cs_dataset_calls(set) <= MOST_CALLS && cs_dataset_write(set, folder, &err) == 0 &&
        cs_index_build(&CS_TEAM_ALONE, cs_path("%s/" CS_ANCHOR_NAME, folder).text, folder, 0, true,
                       &err) < 0)
        fuzz_fail(err.text, __FILE__, __LINE__);
    cs_dataset_free(set);
    return 0;
}
