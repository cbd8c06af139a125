/* Lets the ranks of a job find out, through a shared folder and without a message, whether all of
 * them are present. All get the same verdict, whatever their timing. doc/journal.md has the steps.
 *
 * The ranks of a host append to one file, and only the first of them works on the folder. */
#ifndef CS_AGREEMENT_H
#define CS_AGREEMENT_H

#include "formats/base/file.h"
#include "formats/runtime/descriptor.h"

/* A verdict is stored as the size of a file, which a full disk does not prevent. */
enum cs_verdict { CS_UNDECIDED, CS_ALL_PRESENT, CS_SOME_MISSING };

struct cs_agreement {
    bool published;            /* this rank's verdict was the one that counts */
    struct cs_descriptor file; /* its `fd` is -1 if the rank could not announce itself */

    /* private */
    struct cs_path path;
    struct cs_descriptor folder; /* it may be renamed while the ranks wait */
    uint64_t key, ready_sum;
    uint32_t rank;
    bool first, ready, late;
};

/* Announces this rank, and makes the folder if need be. `key` is the same for ranks whose appends
 * to one file are atomic. With `reused`, a killed launch may have left files in the folder. A
 * failure leaves errno set, and shows later as CS_SOME_MISSING on all ranks. */
void cs_agreement_announce(struct cs_agreement *agreement, const char *folder, uint64_t key,
                           uint32_t rank, bool reused);

struct cs_waiting {
    uint32_t ranks;      /* of the job, which must have announced 0 to ranks - 1, each once */
    uint32_t host_ranks; /* those with this key, or 0 if that is not known */

    /* It is called about once a millisecond. True ends the wait for ranks that are not there. */
    bool (*gives_up)(void *data, uint64_t waited_ns);
    void *data;
};

/* Waits for the verdict. Afterwards call one of the next two. */
enum cs_verdict cs_agreement_decide(struct cs_agreement *agreement,
                                    const struct cs_waiting *waiting);

/* Takes this host's files away after CS_SOME_MISSING, or in place of deciding. The last host to do
 * so removes the folder. */
void cs_agreement_withdraw(struct cs_agreement *agreement);

/* Releases the descriptors. After CS_ALL_PRESENT, one rank passes `remove` once all have decided.
 */
void cs_agreement_close(struct cs_agreement *agreement, bool remove);

#endif
