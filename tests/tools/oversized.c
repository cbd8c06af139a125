/* oversized FOLDER WHAT AMOUNT: writes a trace with sound checksums that is large in one respect.
 *
 *   pieces    an archive whose descriptions inflate to AMOUNT times 128 KiB
 *   ranks     the journal of one of AMOUNT ranks
 *   threads   the journal of a rank with AMOUNT threads */
#include "formats/base/text.h"
#include "formats/folder/claim.h"
#include "formats/journal/process.h"
#include "formats/otf2/writer_state.h"

static struct cs_error err;

/* The writer would deflate each piece anew, which takes long. */
static void repeat_piece(struct cs_writer *writer, uint64_t count)
{
    static const uint8_t zeros[CS_PIECE_BYTES];
    struct cs_buf text = {0};
    cs_piece_put(&text, zeros, sizeof zeros);
    while (writer->pieces < count)
        OTF2_DefWriter_WriteString(writer->definitions, CS_FIRST_PIECE + writer->pieces++,
                                   cs_buf_text(&text));
    cs_buf_free(&text);
}

static int write_archive(const char *folder, uint64_t pieces)
{
    struct cs_writer *writer = cs_writer_open(&CS_TEAM_ALONE, folder, 1, &err);
    if (!writer)
        return -1;
    struct cs_defs defs = {0};
    CS_DEFINE(&defs, hosts, "node");
    CS_DEFINE(&defs, ranks, cs_rank_unknown(0));
    cs_defs_add_world(&defs);
    int status = cs_writer_begin(writer, 0, 0, &err);
    if (status == 0) {
        repeat_piece(writer, pieces);
        status = cs_writer_end(writer, &err);
    }
    status = cs_writer_close(writer, &defs, status, &err);
    cs_defs_free(&defs);
    return status;
}

static int write_journal(const char *folder, uint64_t ranks, uint64_t threads)
{
    const struct cs_path journals = cs_path("%s/" CS_JOURNAL_NAME, folder);
    struct cs_host_journal host;
    struct cs_stream stream;
    uint32_t row;
    if (cs_make_folder(journals.text, &err) < 0 ||
        cs_host_open(&host, journals.text, &(struct cs_run){1, 1, (uint32_t)ranks}, 0, 0, &err) <
            0 ||
        cs_process_create(&stream, &host, &row, &err) < 0)
        return -1;
    cs_tell_identity(&stream, &(struct cs_identity){.size = (uint32_t)ranks,
                                                    .host = "node",
                                                    .about = cs_rank_unknown(0)});
    while (threads--)
        cs_tell_thread(&stream);
    cs_stream_close(&stream);
    cs_host_close(&host);
    return 0;
}

int main(int argc, char **argv)
{
    uint64_t amount;
    int status = cs_fail(&err, "usage: oversized FOLDER pieces|ranks|threads AMOUNT");
    if (argc == 4 && cs_parse_number(argv[3], &amount)) {
        if (strcmp(argv[2], "pieces") == 0)
            status = write_archive(argv[1], amount);
        if (strcmp(argv[2], "ranks") == 0)
            status = write_journal(argv[1], amount, 0);
        if (strcmp(argv[2], "threads") == 0)
            status = write_journal(argv[1], 1, amount);
    }
    if (status < 0)
        cs_note("%s", err.text);
    return status < 0;
}
