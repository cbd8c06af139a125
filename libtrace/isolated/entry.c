/* The entry of lib/collscope/isolated.so. */
#include "formats/folder/trace_files.h"
#include "formats/journal/convert.h"
#include "libtrace/isolated.h"
#include "libtrace/isolated/describe_host.h"

#include <locale.h>
#include <unistd.h>

/* A second libc sets up its character tables only in the thread that loaded it. */
static void enter(void)
{
    uselocale(LC_GLOBAL_LOCALE);
}

static int convert(const struct cs_team *team, const struct cs_run *run,
                   const struct cs_journal_place *own, char **environment, const char *folder,
                   struct cs_error *err)
{
    enter();
    environ = environment;
    struct cs_journals journals = {.run = *run};
    const struct cs_path all = cs_journals_folder(folder);
    int status =
        !own ? cs_journals_find(team, (const char *[]){all.text}, 1, &journals, err)
             : cs_team_agree(team, CS_PUSH(journals.places, *own) ? 0 : cs_fail_memory(err), err);
    if (status == 0)
        status =
            cs_convert(team, &journals, &(struct cs_conversion){folder, true, NULL, NULL}, err);
    cs_journals_free(&journals);
    return status;
}

static void describe_host(void (*take)(struct cs_cursor topology))
{
    enter();
    struct cs_buf topology = {0};
    cs_describe_host(&topology);
    if (topology.count && !topology.failed)
        take(cs_cursor_of(&topology));
    cs_buf_free(&topology);
}

const struct cs_isolated cs_isolated = {convert, describe_host};
