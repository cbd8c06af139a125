#include "formats/rules/checkpoint.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNFINISHED "\n# unfinished "

/* The tail is padded to a size above any measurement's, so that each covers the one before it. */
enum { TAIL_BYTES = 512 };

static void write_tail(struct cs_checkpoint *checkpoint, const struct cs_measurement *pending)
{
    if (checkpoint->regular) {
        const off_t start = ftello(checkpoint->file);
        if (pending)
            cs_measurement_print(pending, checkpoint->file);
        fprintf(checkpoint->file, "%s%016" PRIx64, &UNFINISHED[1], checkpoint->plan);
        fprintf(checkpoint->file, "%*s\n", (int)(start + TAIL_BYTES - 1 - ftello(checkpoint->file)),
                "");
        fseeko(checkpoint->file, start, SEEK_SET);
    }
    fflush(checkpoint->file);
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

static bool holds_data(const char *path)
{
    struct stat facts;
    return lstat(path, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size > 0;
}

/* The buffer holds a whole case, so that no kill falls between its measurements and the new tail.
 */
static int open_file(struct cs_checkpoint *checkpoint, bool keep, struct cs_error *err)
{
    enum { BUFFER_SIZE = 1 << 18 };
    struct stat facts;
    const int fd =
        open(checkpoint->path, O_WRONLY | O_CREAT | O_CLOEXEC | (keep ? 0 : O_TRUNC), 0666);
    if (fd < 0)
        return cs_fail_errno(err, checkpoint->path);
    if (!(checkpoint->buffer = malloc(BUFFER_SIZE)) || !(checkpoint->file = fdopen(fd, "w"))) {
        free(checkpoint->buffer);
        close(fd);
        return cs_fail_memory(err);
    }
    setvbuf(checkpoint->file, checkpoint->buffer, _IOFBF, BUFFER_SIZE);
    checkpoint->regular = fstat(fd, &facts) == 0 && S_ISREG(facts.st_mode);
    return 0;
}

int cs_checkpoint_open(struct cs_checkpoint *checkpoint, const char *path, uint64_t plan,
                       struct cs_measurements *earlier, struct cs_error *err)
{
    *checkpoint = (struct cs_checkpoint){.path = path, .plan = plan};
    uint64_t former = plan;
    off_t end = find_unfinished(path, &former);
    if (end ? former != plan : holds_data(path)) {
        checkpoint->aside = cs_path("%s.old", path);
        if (rename(path, checkpoint->aside.text) < 0)
            return cs_fail_errno(err, checkpoint->aside.text);
        end = 0;
    }
    if (end && cs_measurements_read(earlier, path, err) < 0)
        return -1;
    if (open_file(checkpoint, end > 0, err) < 0)
        return -1;
    if (end)
        fseeko(checkpoint->file, end, SEEK_SET);
    else
        cs_measurements_print_header(checkpoint->file);
    write_tail(checkpoint, NULL);
    return 0;
}

void cs_checkpoint_add(struct cs_checkpoint *checkpoint, const struct cs_measurement *measurements,
                       size_t count)
{
    if (!checkpoint->file)
        return;
    flockfile(checkpoint->file);
    for (size_t i = 0; i < count; i++)
        cs_measurement_print(&measurements[i], checkpoint->file);
    write_tail(checkpoint, NULL);
    funlockfile(checkpoint->file);
}

void cs_checkpoint_set_pending(struct cs_checkpoint *checkpoint,
                               const struct cs_measurement *failure)
{
    if (!checkpoint->file)
        return;
    flockfile(checkpoint->file);
    write_tail(checkpoint, failure);
    funlockfile(checkpoint->file);
}

int cs_checkpoint_close(struct cs_checkpoint *checkpoint, struct cs_error *err)
{
    FILE *file = checkpoint->file;
    if (!file)
        return 0;
    checkpoint->file = NULL;
    const bool broken =
        ferror(file) || (checkpoint->regular && ftruncate(fileno(file), ftello(file)) < 0);
    const bool closed = fclose(file) == 0;
    free(checkpoint->buffer);
    if (!closed || broken)
        return cs_fail(err, "%s: could not be written in full", checkpoint->path);
    return 0;
}
