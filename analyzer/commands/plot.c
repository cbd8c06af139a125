/* `collscope plot`: pictures of calls, or of the run. */
#include "analyzer/plots/batch.h"
#include "analyzer/plots/png.h"
#include "formats/base/text.h"

#include <math.h>
#include <strings.h>

enum { LEAST_WIDTH = 640, LEAST_HEIGHT = 400 };

static const struct cs_option options[] = {
    {"output", 'o', "DIR", "write the pictures here"},
    {"all", 0, NULL, "draw every call that passes the filters"},
    {"format", 0, "png|svg|pdf", "the kind of file (default: png)"},
    {"size", 0, "WxH", "in pixels (default: 1280x800)"},
    {"colors", 0, "auto|linear|log", "the scale of heat maps (default: auto)"},
    {"same-scales", 0, NULL, "give all the calls the same axes, units and colours"},
    {"max-message", 0, "SIZE", "end a matrix's colour bar here, as 64K"},
    {"max-bytes", 0, "SIZE", "end the axes of bytes by rank here"},
    {"max-lateness", 0, "TIME", "end the axis of lateness here, as 2ms"},
    {"max-time", 0, "TIME", "end the axis of wait and transfer here"},
    {"max-bandwidth", 0, "SIZE", "end the axis of bandwidth at this many bytes a second"},
    {0},
};

/* Returns 0 for a text that is no size or rate. */
static double bytes_in(const char *text)
{
    uint64_t bytes;
    return cs_scan_size(&text, &bytes) && (!*text || strcasecmp(text, "/s") == 0) ? (double)bytes
                                                                                  : 0;
}

static int read_limit(const struct cs_args *args, const char *name, bool time, uint64_t *limit,
                      struct cs_error *err)
{
    const char *text = cs_args_text(args, name);
    if (!text)
        return 0;
    const double value = time ? cs_parse_ns(text) : bytes_in(text);
    if (!(value >= 1 && value <= 1e18))
        return cs_fail_usage(err, "--%s: '%s' is not a %s", name, text,
                             time ? "time such as 500us, 2ms or 1.5s" : "size such as 512 or 64K");
    *limit = (uint64_t)llround(value);
    return 0;
}

static int read_scales(const struct cs_args *args, struct cs_scales *scales, struct cs_error *err)
{
    static const char *const names[CS_LIMITS] = {"max-message", "max-bytes", "max-lateness",
                                                 "max-time", "max-bandwidth"};
    unsigned colouring = CS_COLOUR_AUTO;
    if (cs_args_choice(args, "colors", "auto|linear|log", &colouring, err) < 0)
        return -1;
    *scales = (struct cs_scales){.colouring = colouring};
    for (size_t i = 0; i < CS_LIMITS; i++)
        if (read_limit(args, names[i], i == CS_LIMIT_LATENESS || i == CS_LIMIT_TIME,
                       &scales->most[i], err) < 0)
            return -1;
    return 0;
}

static int read_spec(const struct cs_args *args, struct cs_picture_spec *spec, struct cs_error *err)
{
    const char *size = cs_args_text(args, "size"), *at = size;
    uint64_t width = CS_DEFAULT_PICTURE.width, height = CS_DEFAULT_PICTURE.height;
    unsigned format = CS_PNG;
    if (size &&
        (!cs_scan_number(&at, &width) || !cs_scan_char(&at, 'x') || !cs_parse_number(at, &height) ||
         width < LEAST_WIDTH || height < LEAST_HEIGHT || CS_MAX(width, height) > CS_MOST_PIXELS))
        return cs_fail_usage(err, "--size: '%s' is not a size from %dx%d to %dx%d", size,
                             LEAST_WIDTH, LEAST_HEIGHT, CS_MOST_PIXELS, CS_MOST_PIXELS);
    const int status = cs_args_choice(args, "format", "png|svg|pdf", &format, err);
    *spec = (struct cs_picture_spec){format, (int)width, (int)height};
    return status;
}

static bool wants_calls(const struct cs_args *args)
{
    return args->words.count > 1 || cs_args_text(args, "all");
}

static int read_options(const struct cs_args *args, struct cs_batch *batch, struct cs_error *err)
{
    batch->pictures.folder = cs_args_text(args, "output");
    batch->same_scales = cs_args_text(args, "same-scales");
    if (!batch->pictures.folder || !*batch->pictures.folder)
        return cs_fail_usage(err, "name a folder for the pictures with -o DIR");
    if (args->words.count > 1 && cs_args_text(args, "all"))
        return cs_fail_usage(err, "give either calls or --all");
    if (batch->same_scales && !wants_calls(args))
        return cs_fail_usage(err, "--same-scales needs calls or --all");
    return read_spec(args, &batch->spec, err) < 0 ? -1 : read_scales(args, &batch->scales, err);
}

struct drawing {
    const struct cs_job *job;
    struct cs_batch settings;
};

/* Collective. */
static int draw(struct cs_index *index, void *data, struct cs_error *err)
{
    const struct drawing *drawing = data;
    const struct cs_job *job = drawing->job;
    struct cs_batch batch = drawing->settings;
    struct cs_filter filter;
    batch.request =
        &(struct cs_request){&(struct cs_query){index, index->defs, &filter}, job->args, job->out};
    const struct cs_filter_texts texts = cs_args_filter(job->args);
    int status = cs_filter_parse(&filter, &texts, index->defs, err);
    if (status == 0)
        status = cs_batch_open(&batch, err);
    if (status == 0)
        status = wants_calls(job->args) ? cs_batch_calls(&batch, err) : cs_batch_run(&batch, err);
    if (status == 0)
        cs_pictures_report(job->out, &batch.pictures);
    cs_batch_close(&batch);
    cs_filter_free(&filter);
    return status;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    struct drawing drawing = {job, {.team = &job->team}};
    if (read_options(job->args, &drawing.settings, err) < 0)
        return -1;
    struct cs_index *index = cs_index_open(&job->team, job->args->words.at[0], CS_REUSE, err);
    const int status = index ? cs_index_run(&job->team, &index, draw, &drawing, err) : -1;
    cs_index_close(index);
    return status;
}

const struct cs_command cs_command_plot = {
    .name = "plot",
    .usage = "TRACE [CALL...] -o DIR",
    .summary = "draw calls, or the whole run, as PNG, SVG or PDF",
    .details = "  collscope plot T -o DIR                      five pictures of the run\n"
               "  collscope plot T world:alltoallv:7 -o DIR    one call; ranges such as 0-99 work\n"
               "  mpirun -n N collscope plot T --all -o DIR    every call; repeat it to resume",
    .least_words = 1,
    .most_words = SIZE_MAX,
    .options = {options, cs_filter_options, cs_json_options},
    .run = run,
};
