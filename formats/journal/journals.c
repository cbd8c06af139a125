#include "formats/journal/journals.h"

#include "formats/base/text.h"
#include "formats/folder/journal_files.h"
#include "formats/journal/process.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#define FIRST_VERSION_SUFFIX ".process"

static void list_run(DIR *listing, const char *folder, uint64_t run, struct cs_buf *list)
{
    rewinddir(listing);
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const enum cs_journal_file kind = cs_journal_file_kind(entry->d_name, run);
        if (kind == CS_HOST_FILE || kind == CS_FIRST_VERSION_PROCESS_FILE) {
            cs_put(list, run);
            cs_put_text(list, cs_path("%s/%s", folder, entry->d_name).text);
        }
    }
}

/* Lists the files that hold first streams, each behind the run that its folder names. */
static int list_files(const char *folder, struct cs_buf *list, struct cs_error *err)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return cs_fail_errno(err, folder);
    const size_t before = list->count;
    list_run(listing, folder, cs_run_file_read(folder).id, list);
    if (list->count == before) /* the run file may be damaged */
        list_run(listing, folder, 0, list);
    closedir(listing);
    return 0;
}

/* A file's entry in the survey: its path, run, finished ranks and members. */
static void put_file(struct cs_buf *survey, const char *path, const struct cs_run *run,
                     uint64_t finished, const struct cs_host_member *members, size_t count)
{
    cs_put_text(survey, path);
    cs_put_numbers(survey, (uint64_t[]){run->id, run->launch, run->ranks, finished},
                   4 * sizeof(uint64_t));
    for (const struct cs_host_member *member = members; member < members + count; member++) {
        if (member->check == cs_host_member_check(member->rank, member->offset) &&
            member->rank < CS_MAX_RANKS) {
            cs_put(survey, member->rank + 1);
            cs_put(survey, member->offset);
        }
    }
    cs_put(survey, 0);
}

/* A file without the magic was cut short, or its creator died at once: it holds no rank. */
static int survey_host(const char *path, struct cs_buf *survey, struct cs_error *err)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct cs_host_header *header = calloc(1, CS_HEADER_BYTES + CS_HOST_TABLE_BYTES);
    int status = 0;
    if (fd < 0 || !header ||
        (!cs_read_at(fd, header, CS_HEADER_BYTES + CS_HOST_TABLE_BYTES, 0) && errno != ENODATA))
        status = cs_fail_errno(err, path);
    else if (memcmp(header->magic, CS_HOST_MAGIC, sizeof header->magic) != 0)
        status = 0;
    else if (header->version != CS_FORMAT_VERSION)
        status = cs_fail_journal_version(err, path, header->version);
    else if (!header->ranks || header->ranks > CS_MAX_RANKS)
        status = cs_fail(err, "%s: the journal is malformed, or past the limit of %u ranks", path,
                         CS_MAX_RANKS);
    else
        put_file(survey, path, &(struct cs_run){header->run, header->launch, header->ranks},
                 header->finished, (void *)((char *)header + CS_HEADER_BYTES), CS_MAX_HOST_RANKS);
    if (fd >= 0)
        close(fd);
    free(header);
    return status;
}

/* Version 1 has the rank in the name, and the number of ranks only in the facts. */
static int survey_process(const char *path, struct cs_run *run, struct cs_buf *survey,
                          struct cs_error *err)
{
    const uint32_t rank = (uint32_t)CS_MIN(strtoull(cs_base_name(path), NULL, 10), CS_MAX_RANKS);
    int status = 0;
    if (!run->ranks && rank < CS_MAX_RANKS) {
        struct cs_journals one = {0};
        struct cs_process process = {0};
        status = CS_PUSH(one.places, (struct cs_journal_place){rank, 0, path})
                     ? cs_process_read(&one, rank, &process, err)
                     : cs_fail_memory(err);
        run->ranks = process.identity.size;
        cs_process_free(&process);
        cs_journals_free(&one);
    }
    put_file(survey, path, run, 0, &(struct cs_host_member){rank, cs_host_member_check(rank, 0), 0},
             1);
    return status;
}

static int survey_share(const struct cs_team *team, const struct cs_buf *list,
                        struct cs_buf *survey, struct cs_error *err)
{
    struct cs_run old = {0};
    int status = 0;
    struct cs_cursor in = cs_cursor_of(list);
    for (uint64_t i = 0; cs_left(&in) && status == 0; i++) {
        old.id = old.launch = cs_get(&in);
        const char *path = cs_get_text(&in);
        if (i % team->size == team->rank)
            status = strcmp(strrchr(path, '.'), CS_HOST_SUFFIX) == 0
                         ? survey_host(path, survey, err)
                         : survey_process(path, &old, survey, err);
    }
    return status;
}

static int take_survey(struct cs_journals *journals, struct cs_error *err)
{
    struct cs_run *run = &journals->run;
    const char *first = NULL;
    for (struct cs_cursor in = cs_cursor_of(&journals->bytes); cs_left(&in);) {
        const char *path = cs_get_text(&in);
        uint64_t numbers[4];
        cs_get_numbers(&in, numbers, sizeof numbers);
        const struct cs_run own = {numbers[0], numbers[1], (uint32_t)numbers[2]};
        if (first && own.ranks && (own.launch != run->launch || own.ranks != run->ranks))
            return cs_fail(err, "%s and %s are journals of different runs", first, path);
        if (!first && own.ranks) {
            first = path;
            *run = own;
        }
        journals->finished += numbers[3];
        for (uint64_t rank; (rank = cs_get(&in));)
            if (!CS_PUSH(journals->places, (struct cs_journal_place){rank - 1, cs_get(&in), path}))
                return cs_fail_memory(err);
    }
    CS_SORT(journals->places, cs_compare_u64);
    for (size_t i = 1; i < journals->places.count; i++) {
        const struct cs_journal_place *place = &journals->places.at[i];
        if (place->rank == place[-1].rank)
            return cs_fail(err, "%s and %s both have a journal of rank %" PRIu64, place[-1].path,
                           place->path, place->rank);
    }
    return 0;
}

int cs_journals_find(const struct cs_team *team, const char *const *folders, size_t count,
                     struct cs_journals *journals, struct cs_error *err)
{
    *journals = (struct cs_journals){0};
    struct cs_buf list = {0};
    int status = 0;
    for (size_t i = 0; i < count && status == 0 && team->rank == 0; i++)
        status = list_files(folders[i], &list, err);
    if (cs_team_agree(team, status, err) < 0 || cs_team_spread(team, &list, err) < 0 ||
        cs_team_agree(team, survey_share(team, &list, &journals->bytes, err), err) < 0 ||
        cs_team_gather(team, &journals->bytes, err) < 0 ||
        cs_team_spread(team, &journals->bytes, err) < 0 ||
        cs_team_agree(team, take_survey(journals, err), err) < 0)
        status = -1;
    else if (!journals->run.ranks || !journals->places.count)
        status = cs_fail(err, "%s: no rank left a readable journal", folders[0]);
    cs_buf_free(&list);
    return status;
}

static void close_file(struct cs_journals *journals)
{
    if (journals->open_path.text[0] && journals->fd >= 0)
        close(journals->fd);
    journals->open_path.text[0] = '\0';
}

void cs_journals_free(struct cs_journals *journals)
{
    close_file(journals);
    free(journals->places.at);
    cs_buf_free(&journals->bytes);
    *journals = (struct cs_journals){0};
}

static int open_file(struct cs_journals *journals, const char *path, struct cs_error *err)
{
    if (strcmp(journals->open_path.text, path) == 0)
        return 0;
    close_file(journals);
    if ((journals->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)) < 0 && errno != ENOENT)
        return cs_fail_errno(err, path);
    journals->open_path = cs_path("%s", path);
    return 0;
}

static int open_first_version(struct cs_journals *journals, const char *process, uint32_t stream,
                              struct cs_stream_reader *reader, struct cs_error *err)
{
    const int stem = (int)(strlen(process) - strlen(FIRST_VERSION_SUFFIX));
    const struct cs_path path = stream == CS_FACTS_STREAM
                                    ? cs_path("%s", process)
                                    : cs_path("%.*s.%" PRIu32, stem, process, stream - 1);
    return open_file(journals, path.text, err) < 0
               ? -1
               : cs_stream_open(reader, journals->fd, 0, path.text, err);
}

static int open_linked(struct cs_journals *journals, const struct cs_journal_place *place,
                       uint32_t stream, struct cs_stream_reader *reader, struct cs_error *err)
{
    if (open_file(journals, place->path, err) < 0)
        return -1;
    if (journals->fd < 0)
        return cs_fail(err, "%s: the journal has gone; if its job has just ended, try again",
                       place->path);
    const bool follows = journals->last.rank == place->rank && journals->last.successor &&
                         journals->last.stream + 1 == stream;
    uint64_t offset = follows ? journals->last.successor : place->offset;
    for (uint32_t at = follows ? stream : 0; at <= stream; at++) {
        if (cs_stream_open(reader, offset ? journals->fd : -1, offset, place->path, err) < 0)
            return -1;
        /* Streams are made in the order of their offsets, so any other link is damaged. */
        offset = reader->header.next_stream > offset ? reader->header.next_stream : 0;
    }
    journals->last.rank = place->rank;
    journals->last.stream = stream;
    journals->last.successor = offset;
    return 0;
}

int cs_journals_open(struct cs_journals *journals, uint32_t rank, uint32_t stream,
                     struct cs_stream_reader *reader, struct cs_error *err)
{
    const struct cs_journal_place *place =
        journals->places.count ? bsearch(&(uint64_t){rank}, journals->places.at,
                                         journals->places.count, sizeof *place, cs_compare_u64)
                               : NULL;
    const int status = !place ? cs_stream_open(reader, -1, 0, "", err)
                       : !place->offset
                           ? open_first_version(journals, place->path, stream, reader, err)
                           : open_linked(journals, place, stream, reader, err);
    reader->live = journals->live;
    return status;
}
