#include "analyzer/commands/merge_imported.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/export/profiler.h"
#include "formats/base/text.h"
#include "formats/base/undo.h"

struct folders {
    char **at;
    size_t count, room;
};

static int restore_chunk(const struct cs_chunk *chunk, const char *folder, struct folders *folders,
                         struct cs_error *err)
{
    if (cs_restore_dataset(chunk->anchor.text, folder, err) < 0)
        return -1;
    for (uint32_t op = 0; op < CS_PROFILER_OPS; op++) {
        const struct cs_path path = cs_profiler_subfolder(folder, op);
        if (cs_exists(path.text))
            CS_ADD(*folders, cs_xalloc(strdup(path.text)));
    }
    return 0;
}

struct cs_dataset *cs_merge_imported(const struct cs_merge *merge, struct cs_error *err)
{
    struct cs_path scratch = cs_path("%s/collscope-XXXXXX", cs_scratch_folder());
    if (!mkdtemp(scratch.text))
        return (void)cs_fail_errno(err, cs_scratch_folder()), NULL;
    cs_undo_add(scratch.text, CS_UNDO_TREE);
    struct folders folders = {0};
    int status = 0;
    for (size_t i = 0; i < merge->chunks.count && status == 0; i++) {
        const struct cs_chunk *chunk = merge->chunks.at[i];
        const struct cs_path name = cs_path_folder(chunk->anchor.text); /* for the messages */
        status = restore_chunk(chunk,
                               cs_path("%s/%zu/%s", scratch.text, i, cs_base_name(name.text)).text,
                               &folders, err);
    }
    struct cs_dataset *set = NULL;
    if (status == 0 &&
        !(set = cs_dataset_read((const char *const *)folders.at, folders.count, CS_NONE, err)))
        cs_error_prefix(err, "the imported chunks do not fit together");
    CS_EACH (folder, folders)
        free(*folder);
    free(folders.at);
    struct cs_error ignored;
    cs_remove_tree(scratch.text, &ignored);
    return set;
}
