#include "formats/tuning/ledger.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNFINISHED "\n# unfinished "

/* The tail is padded to a size above any sample's, so that each covers the one before it. */
enum { TAIL_BYTES = 512 };

static void write_tail(struct cs_ledger *ledger, const struct cs_sample *suspect)
{
    if (ledger->regular) {
        const off_t start = ftello(ledger->file);
        if (suspect)
            cs_sample_print(suspect, ledger->file);
        fprintf(ledger->file, "%s%016" PRIx64, &UNFINISHED[1], ledger->plan);
        fprintf(ledger->file, "%*s\n", (int)(start + TAIL_BYTES - 1 - ftello(ledger->file)), "");
        fseeko(ledger->file, start, SEEK_SET);
    }
    fflush(ledger->file);
}

/* Where the file's "unfinished" line starts, or 0 if it has none. */
static off_t find_unfinished(const char *path, uint64_t *plan)
{
    struct stat facts;
    FILE *file = stat(path, &facts) == 0 && S_ISREG(facts.st_mode) ? fopen(path, "r") : NULL;
    if (!file)
        return 0;
    char tail[2 * TAIL_BYTES + 1] = "";
    const off_t start = CS_MAX(facts.st_size - 2 * TAIL_BYTES, 0);
    const bool read = cs_read_at(fileno(file), tail, (size_t)(facts.st_size - start), start);
    fclose(file);
    const char *line = read ? strstr(tail, UNFINISHED) : NULL;
    if (!line)
        return 0;
    *plan = strtoull(line + strlen(UNFINISHED), NULL, 16);
    return start + (line + 1 - tail);
}

/* The buffer holds a whole case, so that no kill falls between its samples and the new tail. */
static int open_file(struct cs_ledger *ledger, bool keep, struct cs_error *err)
{
    static char buffer[1 << 18];
    struct stat facts;
    const int fd = open(ledger->path, O_WRONLY | O_CREAT | O_CLOEXEC | (keep ? 0 : O_TRUNC), 0666);
    if (fd < 0)
        return cs_fail_errno(err, ledger->path);
    if (!(ledger->file = fdopen(fd, "w"))) {
        close(fd);
        return cs_fail_memory(err);
    }
    setvbuf(ledger->file, buffer, _IOFBF, sizeof buffer);
    ledger->regular = fstat(fd, &facts) == 0 && S_ISREG(facts.st_mode);
    return 0;
}

int cs_ledger_open(struct cs_ledger *ledger, const char *path, uint64_t plan,
                   struct cs_samples *earlier, struct cs_error *err)
{
    *ledger = (struct cs_ledger){.path = path, .plan = plan};
    uint64_t former = plan;
    off_t end = find_unfinished(path, &former);
    if (former != plan) {
        ledger->aside = cs_path("%s.old", path);
        if (rename(path, ledger->aside.text) < 0)
            return cs_fail_errno(err, ledger->aside.text);
        end = 0;
    }
    if (end && cs_samples_read(earlier, path, err) < 0)
        return -1;
    if (open_file(ledger, end > 0, err) < 0)
        return -1;
    if (end)
        fseeko(ledger->file, end, SEEK_SET);
    else
        cs_samples_print_header(ledger->file);
    write_tail(ledger, NULL);
    return 0;
}

void cs_ledger_add(struct cs_ledger *ledger, const struct cs_sample *samples, size_t count)
{
    if (!ledger->file)
        return;
    for (size_t i = 0; i < count; i++)
        cs_sample_print(&samples[i], ledger->file);
    write_tail(ledger, NULL);
}

void cs_ledger_suspect(struct cs_ledger *ledger, const struct cs_sample *failure)
{
    if (ledger->file)
        write_tail(ledger, failure);
}

int cs_ledger_close(struct cs_ledger *ledger, struct cs_error *err)
{
    FILE *file = ledger->file;
    if (!file)
        return 0;
    ledger->file = NULL;
    const bool broken =
        ferror(file) || (ledger->regular && ftruncate(fileno(file), ftello(file)) < 0);
    if (fclose(file) != 0 || broken)
        return cs_fail(err, "%s: could not be written in full", ledger->path);
    return 0;
}
