#include "libtrace/properties.h"

#include "formats/base/mask.h"
#include "formats/runtime/launch.h"
#include "formats/runtime/links/links.h"
#include "libtrace/capture.h"

#include <unistd.h>

static void tell_command(void)
{
    enum { MOST_READ = 1 << 22, MOST_KEPT = 1024 };
    struct cs_buf bytes = {0}, line = {0};
    CS_ARRAY(const char *) words = {0};
    struct cs_error ignored;
    cs_read_file("/proc/self/cmdline", MOST_READ, &bytes, &ignored);
    for (struct cs_cursor in = cs_cursor_of(&bytes);
         cs_left(&in) && words.count < MOST_KEPT && CS_PUSH(words, cs_get_text(&in));)
        continue;
    cs_mask_command(&line, words.at, words.count);
    line.count = CS_MIN(line.count, MOST_KEPT);
    CS_TELL(property, CS_PROPERTY_COMMAND, cs_buf_text(&line));
    free(words.at);
    cs_buf_free(&bytes);
    cs_buf_free(&line);
}

void cs_properties_tell(void)
{
    tell_command();
    struct cs_buf calls = {0};
    cs_ranges_print(&cs_capture.settings.calls, 1000, &calls);
    CS_TELL(property, CS_PROPERTY_CALLS, cs_buf_text(&calls));
    cs_buf_free(&calls);

    char library[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    PMPI_Get_library_version(library, &length);
    library[strcspn(library, ",\n")] = '\0';
    for (char *tab; (tab = strchr(library, '\t'));)
        *tab = ' ';
    CS_TELL(property, CS_PROPERTY_MPI, library);
    CS_TELL(property, CS_PROPERTY_JOB, cs_job_id());
    CS_TELL(property, CS_PROPERTY_STEP, cs_step_id());
    CS_TELL(property, CS_PROPERTY_P2P, cs_capture.settings.p2p ? "true" : "");
    CS_TELL(property, CS_PROPERTY_OPS,
            cs_capture.settings.ops_given ? getenv("COLLSCOPE_OPS") : "");
}

void cs_properties_map_links(const struct cs_team *team, enum cs_moment now)
{
    struct cs_links map = {0};
    struct cs_buf text = {0};
    struct cs_error err;
    if (cs_capture.settings.connectivity != now)
        return;
    const int status = team ? cs_links_probe(team, &CS_LINKS_OPTIONS, &map, &err)
                            : cs_fail(&err, "not all ranks could take part");
    if (status < 0 && cs_capture.rank == 0) {
        cs_note("no connectivity map: %s", err.text);
    } else if (cs_capture.rank == 0) {
        cs_links_print(&map, CS_LINKS_STYLE, &text);
        if (cs_may_note())
            dprintf(STDERR_FILENO, "%s", cs_buf_text(&text));
        text.count = 0;
        cs_links_encode(&map, &text);
        if (!text.failed)
            CS_TELL(property, CS_PROPERTY_CONNECTIVITY, cs_buf_text(&text));
    }
    cs_links_free(&map);
    cs_buf_free(&text);
}
