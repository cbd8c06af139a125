#include "formats/rules/measurements.h"

#include "formats/base/file.h"
#include "formats/base/hash.h"
#include "formats/base/text.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

#define BLANK " \t"
#define RIVAL "other"

enum { MOST_BYTES = 1 << 28, MOST_CELLS = 64 };

// clang-format off
enum { RUN, COLLECTIVE, RANKS, HOSTS, BYTES, MATRIX, CALLS, TRACED, ALGORITHM, NAME, FANOUT,
       SEGMENT, ROUND, ITERATIONS, SECONDS, FAILURE, COLUMNS };
static const char *const names[COLUMNS] = {
    "run", "collective", "ranks", "hosts", "bytes", "matrix", "calls", "traced_s", "algorithm",
    "name", "fanout", "segment", "round", "iterations", "seconds", "failure"};
// clang-format on

int cs_case_compare(const struct cs_case *a, const struct cs_case *b)
{
    if (a->op != b->op)
        return CS_ORDER(a->op, b->op);
    if (a->ranks != b->ranks)
        return CS_ORDER(a->ranks, b->ranks);
    return a->bytes != b->bytes ? CS_ORDER(a->bytes, b->bytes) : CS_ORDER(a->matrix, b->matrix);
}

uint64_t cs_case_hash(const struct cs_case *what)
{
    const uint64_t key[] = {what->op, what->ranks, what->bytes, what->matrix};
    return cs_hash(key, sizeof key, 0);
}

void cs_measurements_print_header(FILE *file)
{
    for (size_t i = 0; i < COLUMNS; i++)
        fprintf(file, "%s%c", names[i], i + 1 < COLUMNS ? ',' : '\n');
}

void cs_measurement_print(const struct cs_measurement *measurement, FILE *file)
{
    const struct cs_case *what = &measurement->what;
    fprintf(file, "%" PRIu64 ",%s,%u,%u,%" PRIu64 ",%u,%" PRIu64 ",%.9f,", measurement->run,
            cs_tuned[what->op].name, what->ranks, measurement->hosts, what->bytes, what->matrix,
            what->calls, (double)what->traced_ns / 1e9);
    if (measurement->choice.algorithm == CS_OTHER_COMPONENT)
        fputs(RIVAL, file);
    else
        fprintf(file, "%u", measurement->choice.algorithm);
    fprintf(file, ",%s,%u,%u,%u,%u,", measurement->choice.name, measurement->choice.fanout,
            measurement->choice.segment, measurement->round, measurement->iterations);
    if (!measurement->failure[0])
        fprintf(file, "%.12f", measurement->ns / 1e9);
    fputc(',', file);
    for (const char *at = measurement->failure; *at; at++)
        fputc(strchr(",;\"\n", *at) ? ' ' : *at, file);
    fputc('\n', file);
}

/* Cuts a line into trimmed cells. No cell that we write holds a separator or a quote. */
static size_t split(char *line, const char *separator, char *cells[MOST_CELLS])
{
    size_t count = 0;
    while (line && count < MOST_CELLS) {
        char *cell = strsep(&line, separator);
        cell += strspn(cell, BLANK "\"");
        for (size_t n = strlen(cell); n && strchr(BLANK "\"", cell[n - 1]);)
            cell[--n] = '\0';
        cells[count++] = cell;
    }
    return count;
}

static int read_header(char *const *cells, size_t count, size_t *places, struct cs_error *err)
{
    for (size_t column = 0; column < COLUMNS; column++) {
        size_t i = 0;
        while (i < count && strcasecmp(cells[i], names[column]) != 0)
            i++;
        if (i == count)
            return cs_fail(err,
                           "no column '%s': expected the header of "
                           "measurements from 'collscope tune'",
                           names[column]);
        places[column] = i;
        while (++i < count)
            if (strcasecmp(cells[i], names[column]) == 0)
                return cs_fail(err, "two columns are named '%s'", names[column]);
    }
    return 0;
}

struct row {
    const char *cells[COLUMNS];
    int bad; /* a column that could not be read, or -1 */
};

static uint64_t whole(struct row *row, int column, uint64_t least, uint64_t most)
{
    uint64_t number = 0;
    if (!cs_parse_number(row->cells[column], &number) || number < least || number > most)
        row->bad = column;
    return number;
}

static double nanoseconds(struct row *row, int column, double least)
{
    char *end;
    const double seconds = strtod(row->cells[column], &end);
    if (end != row->cells[column] && !*end && seconds >= least && seconds <= 1e9)
        return seconds * 1e9;
    row->bad = column;
    return 0;
}

/* Names reach rules files and job scripts, so they are single plain words. */
static void read_choice(struct row *row, struct cs_choice *choice)
{
    const bool other = strcasecmp(row->cells[ALGORITHM], RIVAL) == 0;
    choice->algorithm = other ? CS_OTHER_COMPONENT : (uint32_t)whole(row, ALGORITHM, 0, INT32_MAX);
    choice->fanout = (uint32_t)whole(row, FANOUT, 0, INT32_MAX);
    choice->segment = (uint32_t)whole(row, SEGMENT, 0, INT32_MAX);
    const char *name = row->cells[NAME];
    size_t n = 0;
    for (; n + 1 < sizeof choice->name && name[n]; n++) {
        if (!isalnum((unsigned char)name[n]) && !strchr("_-+", name[n]))
            break;
        choice->name[n] = (char)tolower((unsigned char)name[n]);
    }
    if (!n || name[n])
        row->bad = NAME;
}

static int read_row(struct row *row, struct cs_measurements *measurements, struct cs_error *err)
{
    struct cs_measurement measurement = {.what.op = cs_tuned_named(row->cells[COLLECTIVE])};
    row->bad = measurement.what.op == CS_TUNED_COUNT ? COLLECTIVE : -1;
    measurement.what.ranks = (uint32_t)whole(row, RANKS, 2, CS_MAX_RANKS);
    measurement.what.bytes = whole(row, BYTES, 0, UINT32_MAX);
    measurement.what.matrix = (uint32_t)whole(row, MATRIX, 0, UINT32_MAX);
    measurement.what.calls = whole(row, CALLS, 0, INT64_MAX);
    measurement.what.traced_ns = (uint64_t)llround(nanoseconds(row, TRACED, 0));
    measurement.run = whole(row, RUN, 0, UINT64_MAX);
    measurement.hosts = (uint32_t)whole(row, HOSTS, 1, CS_MAX_RANKS);
    measurement.round = (uint32_t)whole(row, ROUND, 0, UINT32_MAX);
    measurement.iterations = (uint32_t)whole(row, ITERATIONS, 0, UINT32_MAX);
    read_choice(row, &measurement.choice);
    snprintf(measurement.failure, sizeof measurement.failure, "%s", row->cells[FAILURE]);
    if (!measurement.failure[0])
        measurement.ns = nanoseconds(row, SECONDS, 1e-12);
    else if (row->bad < 0 && isdigit((unsigned char)row->cells[SECONDS][0]))
        return cs_fail(err, "a time, and also the failure '%.40s': leave one of them empty",
                       measurement.failure);
    if (row->bad >= 0)
        return cs_fail(err, "'%.40s' is not valid in column '%s'", row->cells[row->bad],
                       names[row->bad]);
    return CS_PUSH(*measurements, measurement) ? 0 : cs_fail_memory(err);
}

/* Spreadsheets also save with semicolons or tabs. */
static const char *separator_of(const char *header)
{
    return strchr(header, ',') ? "," : strchr(header, ';') ? ";" : "\t";
}

/* Cuts off the next line, however it ends. *rest becomes NULL after one that does not. */
static char *next_line(char **rest)
{
    char *line = *rest, *end = line + strcspn(line, "\r\n");
    *rest = *end ? end + 1 + (end[0] == '\r' && end[1] == '\n') : NULL;
    *end = '\0';
    return line + cs_bom_length(line);
}

static int read_lines(char *rest, struct cs_measurements *measurements, struct cs_error *err)
{
    size_t places[COLUMNS], width = 0;
    const char *separator = NULL;
    for (size_t number = 1; rest; number++) {
        char *line = next_line(&rest), *cells[MOST_CELLS];
        const char first = line[strspn(line, BLANK ",;\"")];
        if (!first || first == '#')
            continue;
        separator = separator ? separator : separator_of(line);
        const size_t count = split(line, separator, cells);
        int status = 0;
        if (!width || strcasecmp(cells[0], names[RUN]) == 0) { /* files may be joined by cat */
            status = read_header(cells, width = count, places, err);
        } else if (count == width) {
            struct row row;
            for (size_t i = 0; i < COLUMNS; i++)
                row.cells[i] = cells[places[i]];
            status = read_row(&row, measurements, err);
        } else if (rest || count > width) {
            status = cs_fail(err, "%zu cells, where the header has %zu", count, width);
        }
        if (status < 0)
            return cs_fail_in(err, "line %zu", number);
    }
    return 0;
}

int cs_measurements_read(struct cs_measurements *measurements, const char *path,
                         struct cs_error *err)
{
    struct cs_buf text = {0};
    int status = cs_read_file(path, MOST_BYTES, &text, err);
    if (status == 0) {
        if (strlen(cs_buf_text(&text)) != text.count)
            status = cs_fail(err, "%s: not plain text: it holds zero bytes, as UTF-16 does", path);
        else if (text.count && read_lines((char *)text.at, measurements, err) < 0)
            status = cs_fail_in(err, "%s", path);
    }
    cs_buf_free(&text);
    return status;
}
