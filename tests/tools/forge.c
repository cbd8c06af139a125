/* forge FOLDER <TEXT: writes the archive of a run that a text describes, through formats/.
 *
 * A line is a word and its fields, parted by tabs. In a name, %XX stands for any byte. A list is
 * numbers parted by spaces. Things are numbered from 0 as they come; communicator 0 is the world.
 *
 *   host      NAME
 *   rank      HOST PID HOST_CORES CORES NUMA_NODES CLOCK_ERROR ENDING    an error of -1 is unknown
 *   comm      ID NAME RANKS SECOND_RANKS
 *   site      FUNCTION FILE LINE...   the innermost frame first
 *   handle    NAME COMM IS_FILE    a window or a file; the windows come first
 *   property  NAME VALUE
 *   begin     RANK                 the lines up to `end` are this rank's
 *   describe  OP COMM SITE ROOT SENT RECEIVED SEND RECV    a side lists peer, count and type size
 *   event     ENTER LEAVE DESCRIPTION POLLING MARK...      a LEAVE of -1 means never
 *   pause     ENTER LEAVE          the tool is busy
 *   end
 *
 * A mark lists its cs_mark_kind and its request, and then:
 *
 *   of a collective                DESCRIPTION NUMBER 0 0
 *   of a message or a transfer     COMM PEER TAG BYTES     a transfer's tag is its window
 *   of a sync                      COMM HANDLE NUMBER 0
 *   of an epoch                    COMM PEER WINDOW 0
 *   of a read or write             COMM FLAGS FILE BYTES */
#include "analyzer/base/xalloc.h"
#include "formats/base/file.h"
#include "formats/base/text.h"
#include "formats/otf2/writer.h"

enum { MARK_NUMBERS = 6 };

struct list {
    int64_t *at;
    size_t count, room;
};

static char *rest; /* of the line */
static struct cs_defs defs;
static struct cs_writer *writer;
static struct cs_error err;
static CS_ARRAY(struct cs_head) heads;

static char *field(void)
{
    static char none[1];
    return rest ? strsep(&rest, "\t\n") : none;
}

static int64_t number(void)
{
    return strtoll(field(), NULL, 10);
}

static const char *name(void)
{
    char *const text = field(), *to = text;
    for (const char *at = text; *at; to++) {
        const bool escaped = *at == '%';
        *to = (char)(escaped ? strtol((char[]){at[1], at[2], 0}, NULL, 16) : *at);
        at += escaped ? 3 : 1;
    }
    *to = '\0';
    return cs_defs_keep_text(&defs, text);
}

/* Valid until the next is read. */
static const struct list *list(void)
{
    static struct list numbers;
    numbers.count = 0;
    for (char *at = field(); *at;)
        CS_ADD(numbers, strtoll(at, &at, 10));
    return &numbers;
}

static uint32_t group(void)
{
    const struct list *given = list();
    uint32_t *ranks = CS_NEW(uint32_t, given->count);
    for (size_t i = 0; i < given->count; i++)
        ranks[i] = (uint32_t)given->at[i];
    const uint32_t id =
        given->count ? cs_defs_group(&defs, ranks, (uint32_t)given->count) : CS_NONE;
    free(ranks);
    return id;
}

static int add_host(void)
{
    CS_DEFINE(&defs, hosts, name());
    return 0;
}

static int add_rank(void)
{
    struct cs_rank rank = cs_rank_unknown((uint32_t)number());
    rank.number[CS_RANK_PID] = number();
    rank.number[CS_RANK_HOST_CORES] = number();
    rank.text[CS_RANK_CORES] = name();
    rank.text[CS_RANK_NUMA_NODES] = name();
    const int64_t error = number();
    rank.number[CS_RANK_CLOCK_ERROR] = error < 0 ? CS_UNKNOWN : error;
    const int64_t ending = number();
    rank.number[CS_RANK_ENDING] = ending ?: CS_UNKNOWN;
    CS_DEFINE(&defs, ranks, rank);
    return 0;
}

static int add_comm(void)
{
    struct cs_comm comm = {.id = name(), .parent = defs.comms.count ? 0 : CS_NONE};
    comm.name = name();
    comm.group = group();
    comm.second = group();
    CS_DEFINE(&defs, comms, comm);
    return 0;
}

static int add_site(void)
{
    struct cs_site site = {(uint32_t)defs.frames.count, 0};
    do {
        struct cs_frame frame = {"forged", "", .function = name()};
        frame.file = name();
        frame.line = (uint32_t)number();
        CS_DEFINE(&defs, frames, frame);
        site.depth++;
    } while (rest && *rest);
    CS_DEFINE(&defs, sites, site);
    return 0;
}

static int add_handle(void)
{
    struct cs_handle handle = {.name = name()};
    handle.comm = (uint32_t)number();
    handle.is_file = number();
    CS_DEFINE(&defs, handles, handle);
    return 0;
}

static int add_property(void)
{
    const char *key = name();
    cs_defs_set(&defs, key, name());
    return 0;
}

static int begin(void)
{
    uint32_t windows = 0;
    for (size_t i = 0; i < defs.handles.count; i++)
        windows += !defs.handles.at[i].is_file;
    cs_writer_set_windows(writer, windows);
    heads.count = 0;
    return cs_writer_begin(writer, (uint32_t)number(), 0, &err);
}

/* The side points into *columns, which is to be freed. */
static struct cs_side side(int64_t **columns)
{
    const struct list *given = list();
    const size_t blocks = given->count / 3;
    int64_t *at = *columns = CS_NEW(int64_t, given->count);
    for (size_t i = 0; i < 3 * blocks; i++)
        at[i % 3 * blocks + i / 3] = given->at[i];
    return (struct cs_side){.blocks = (uint32_t)blocks,
                            .peers = {.array = at, .width = 8},
                            .counts = {.array = at + blocks, .width = 8},
                            .sizes = {.array = at + 2 * blocks, .width = 8}};
}

static int describe(void)
{
    struct cs_head head = {.op = cs_op_find(field())};
    if (head.op == CS_OPS)
        return cs_fail(&err, "no such operation");
    head.comm = (uint32_t)number();
    head.site = (uint32_t)number();
    head.root = (int32_t)number();
    head.sent = (uint64_t)number();
    head.received = (uint64_t)number();
    int64_t *columns[2];
    const struct cs_side send = side(&columns[0]), recv = side(&columns[1]);
    struct cs_buf body = {0};
    if (cs_op_is_collective(head.op))
        cs_body_put(&body, &send, &recv);
    cs_writer_describe(writer, &head, cs_cursor_of(&body));
    CS_ADD(heads, head);
    cs_buf_free(&body);
    free(columns[0]);
    free(columns[1]);
    return 0;
}

static struct cs_mark mark_of(const int64_t given[MARK_NUMBERS])
{
    struct cs_mark mark = {.kind = (uint8_t)given[0], .request = (uint64_t)given[1]};
    const uint32_t first = (uint32_t)given[2], second = (uint32_t)given[3];
    const uint32_t third = (uint32_t)given[4];
    const uint64_t bytes = (uint64_t)given[5];
    if (cs_mark_has_collective(&mark))
        mark.collective = (struct cs_collective_mark){
            .head = heads.at[first], .number = (uint64_t)given[3], .description = first};
    else if (mark.kind == CS_MARK_SYNC)
        mark.sync = (struct cs_sync_mark){first, second, third};
    else if (cs_mark_has_epoch(&mark))
        mark.epoch = (struct cs_epoch_mark){first, second, third};
    else if (cs_mark_has_io(&mark))
        mark.io = (struct cs_io_mark){first, second, third, bytes};
    else
        mark.message = (struct cs_message_mark){first, second, third, bytes};
    return mark;
}

static struct cs_call_event interval(void)
{
    struct cs_call_event event = {(uint64_t)number(), 0, CS_REGION_TOOL, CS_NONE,
                                  .caller = CS_NONE};
    event.leave = (uint64_t)number();
    return event;
}

static int add_call_event(void)
{
    static CS_ARRAY(struct cs_mark) marks;
    struct cs_call_event event = interval();
    if ((event.description = (uint32_t)number()) >= heads.count)
        return cs_fail(&err, "no such description");
    event.region = heads.at[event.description].op;
    event.polling = (uint8_t)number();
    if ((event.unfinished = event.leave == UINT64_MAX))
        event.leave = event.enter;
    marks.count = 0;
    for (const struct list *given; (given = list())->count == MARK_NUMBERS;)
        CS_ADD(marks, mark_of(given->at));
    event.marks = marks.at;
    event.mark_count = marks.count;
    return cs_writer_event(writer, &event, &err);
}

static int add_pause(void)
{
    const struct cs_call_event event = interval();
    return cs_writer_event(writer, &event, &err);
}

static int end(void)
{
    return cs_writer_end(writer, &err);
}

static int take_line(char *line, const char *folder)
{
    static const struct {
        const char *word;
        int (*take)(void);
    } kinds[] = {{"host", add_host},
                 {"rank", add_rank},
                 {"comm", add_comm},
                 {"site", add_site},
                 {"handle", add_handle},
                 {"property", add_property},
                 {"begin", begin},
                 {"describe", describe},
                 {"event", add_call_event},
                 {"pause", add_pause},
                 {"end", end}};
    rest = line;
    const char *word = field();
    if (!writer && strcmp(word, "begin") == 0 &&
        !(writer = cs_writer_open(&CS_TEAM_ALONE, folder, defs.ranks.count, &err)))
        return -1;
    for (size_t i = 0; i < CS_COUNT(kinds); i++)
        if (strcmp(word, kinds[i].word) == 0)
            return kinds[i].take();
    return cs_fail(&err, "'%s' starts no line", word);
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        cs_note("usage: forge FOLDER <TEXT");
        return 2;
    }
    char *line = NULL;
    size_t room = 0;
    int status = cs_make_folder(argv[1], &err);
    while (status == 0 && getline(&line, &room, stdin) > 0)
        status = take_line(line, argv[1]);
    if (writer)
        status = cs_writer_close(writer, &defs, status, &err);
    if (status < 0)
        cs_note("%s", err.text);
    cs_defs_free(&defs);
    free(line);
    return status < 0;
}
