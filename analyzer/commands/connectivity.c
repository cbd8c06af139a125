/* `collscope connectivity`: probes the links between the hosts of this job. */
#include "analyzer/cli/command.h"
#include "analyzer/report/links.h"
#include "formats/base/clock.h"

static const struct cs_option options[] = {
    {"brief", 'b', NULL, "print only the summary and the odd links"},
    {"names", 0, "HOSTS", "full names and speeds up to this many hosts (default 12)"},
    {"letters", 0, "HOSTS", "letters with a key up to this many hosts (default 36)"},
    {"peers", 0, "N", "probe each host with N others (default: all up to 36 hosts, else 8)"},
    {"slow", 0, "FACTOR", "flag links this many times worse than is typical (default 3)"},
    {"timeout", 0, "SECONDS", "give a link up when a message takes this long (default 10)"},
    {0},
};

struct settings {
    struct cs_links_options probe;
    struct cs_links_style style;
};

static int read_count(const struct cs_args *args, const char *name, uint32_t least, uint32_t *count,
                      struct cs_error *err)
{
    uint64_t value = *count;
    const int status = cs_args_number(args, name, least, CS_MAX_RANKS, &value, err);
    *count = (uint32_t)value;
    return status;
}

static int read_settings(const struct cs_args *args, struct settings *settings,
                         struct cs_error *err)
{
    *settings = (struct settings){CS_LINKS_OPTIONS, CS_LINKS_STYLE};
    struct cs_links_options *probe = &settings->probe;
    struct cs_links_style *style = &settings->style;
    double timeout_s = (double)probe->timeout_ns / CS_SECOND;
    if (read_count(args, "names", 0, &style->names, err) < 0 ||
        read_count(args, "letters", 0, &style->letters, err) < 0 ||
        read_count(args, "peers", 2, &probe->peers, err) < 0 ||
        cs_args_real(args, "slow", 1.1, 1e6, &probe->slow, err) < 0 ||
        cs_args_real(args, "timeout", 0.01, 3600, &timeout_s, err) < 0)
        return -1;
    probe->timeout_ns = (uint64_t)(timeout_s * CS_SECOND);
    /* Probe every pair that the tables will show, unless --peers asks for a sample. */
    const uint32_t shown = CS_MAX(style->names, style->letters);
    probe->all_pairs = cs_args_text(args, "peers") ? 0 : CS_MAX(probe->all_pairs, shown);
    if (cs_args_text(args, "brief"))
        *style = CS_LINKS_BRIEF;
    return 0;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    struct settings settings;
    struct cs_links map;
    if (read_settings(job->args, &settings, err) < 0 ||
        cs_links_probe(&job->team, &settings.probe, &map, err) < 0)
        return -1;
    if (job->team.size == 1)
        cs_note("one rank has no links to probe; try 'mpirun -n N collscope connectivity'");
    if (job->team.rank == 0)
        cs_links_report(job->out, &map, settings.style);
    cs_links_free(&map);
    return 0;
}

const struct cs_command cs_command_connectivity = {
    .name = "connectivity",
    .usage = "",
    .summary = "show the transport, latency and bandwidth between hosts",
    .details = "Start it as you start the application, with two or more ranks on each host:\n"
               "  mpirun -n N collscope connectivity",
    .options = {options, cs_json_options, cs_csv_options},
    .table = "links",
    .start = CS_START_MPI,
    .run = run,
};
