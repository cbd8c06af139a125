/* The faults that `check` looks for: within one trace (check.c), and between two (against.c). */
#ifndef CS_ANALYSIS_CHECK_H
#define CS_ANALYSIS_CHECK_H

#include "analyzer/collective/ids.h"
#include "analyzer/query/index.h"

/* Each comment names the members of a cs_fault that the kind sets, besides `call`. */
enum cs_fault_kind {
    CS_FAULT_NONE,
    CS_FAULT_ARCHIVE,      /* `text` tells what is wrong with the archive; there is no call */
    CS_FAULT_UNMATCHED,    /* only some of the call's `value` members have it on record */
    CS_FAULT_ROOTS,        /* `rank` and `peer` name different roots */
    CS_FAULT_REDUCED_SIZE, /* `rank` reduces `value` bytes, and `peer` reduces `other` */
    CS_FAULT_BLOCK_SIZE,   /* `rank` sends `value` bytes to `peer`, which expects `other` */
    CS_FAULT_DISAGREEMENT, /* the members disagree in some other way */
    CS_FAULT_CHECKSUM,     /* what `rank` sent is not what `peer` received */

    /* These are differences between two runs. `value` is of one, and `other` of the other. */
    CS_DIFFERS_IN_CALLS,    /* the trace that `text` names lacks the call */
    CS_DIFFERS_IN_MEMBERS,  /* the numbers of members */
    CS_DIFFERS_IN_RANK,     /* the world ranks of `member` */
    CS_DIFFERS_IN_RECORD,   /* only one run has the part of `rank` on record */
    CS_DIFFERS_IN_PEER,     /* a block of `rank`, with its `direction`, and `peer` or CS_NONE */
    CS_DIFFERS_IN_SIZE,     /* the same, with its sizes in bytes */
    CS_DIFFERS_IN_CONTENTS, /* the same, without sizes */
};

struct cs_fault {
    enum cs_fault_kind kind;
    uint32_t rank, peer; /* world ranks */
    uint64_t value, other;
    uint32_t member;
    enum cs_direction direction;
    const char *text; /* borrowed */
    struct cs_name call;
    bool repeated; /* later calls have the same fault */
};

enum { CS_MOST_FAULTS = 100 };

/* A zeroed one is empty. It borrows from the indexes that were checked. */
struct cs_check {
    CS_ARRAY(struct cs_fault) faults; /* the first CS_MOST_FAULTS */
    uint64_t fault_count;
    uint64_t calls, partial_calls, checksummed_calls;
    bool compared; /* with another run */
};

/* Adds the faults of one trace: members must agree on each call, and receive what was sent. A fault
 * is no failure. After a failure, `check` holds what was found up to then. */
int cs_check_analyze(struct cs_index *index, struct cs_check *check, struct cs_error *err);

/* Adds the first call and block in which two runs differ, if there is one. It fails if another tool
 * wrote either trace. */
int cs_check_against(struct cs_index *index, struct cs_index *other, struct cs_check *check,
                     struct cs_error *err);

/* Counts the fault, and keeps a copy of it while there is room. */
void cs_check_add(struct cs_check *check, const struct cs_fault *fault);
void cs_check_free(struct cs_check *check);

#endif
