/* deal RANKS SLOW QUITTER: deals out a trace whose rank r has 1 + r % 3 locations. Process SLOW
 * dawdles, and process QUITTER stops after its first rank. Prints "process first end" for each
 * stretch of locations that is taken. */
#include "analyzer/base/work_queue.h"
#include "analyzer/base/xalloc.h"
#include "formats/base/hash.h"
#include "formats/base/text.h"

#include <stdio.h>
#include <time.h>

int main(int argc, char **argv)
{
    uint64_t ranks, slow, quitter;
    if (argc != 4 || !cs_parse_number(argv[1], &ranks) || !cs_parse_number(argv[2], &slow) ||
        !cs_parse_number(argv[3], &quitter))
        return 2;
    struct cs_defs defs = {0};
    for (uint32_t rank = 0; rank < ranks; rank++)
        for (uint32_t thread = 0; thread <= rank % 3; thread++)
            CS_ADD(defs.locations,
                   (struct cs_location){.events = cs_hash_number(rank, 1) % 2000, .rank = rank});
    PMPI_Init(NULL, NULL);
    const struct cs_team team = cs_team_of(MPI_COMM_WORLD);
    struct cs_buf lines = {0};
    struct cs_work_queue deal;
    cs_work_queue_start(&deal, &team, &defs);
    for (struct cs_location_range rank; cs_work_queue_take(&deal, &rank);) {
        cs_buf_printf(&lines, "%" PRIu32 " %" PRIu64 " %" PRIu64 "\n", team.rank, rank.first,
                      rank.end);
        if (team.rank == quitter)
            break;
        if (team.rank == slow)
            nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    }
    cs_work_queue_end(&deal);
    struct cs_error err;
    const int status = cs_team_gather(&team, &lines, &err);
    fputs(cs_buf_text(&lines), stdout);
    cs_buf_free(&lines);
    cs_defs_free(&defs);
    PMPI_Finalize();
    return status < 0;
}
