/* What the replay of a run leaves in the index: the split of the ranks' time, the causes of waiting
 * and the critical path. It is always of the whole run. doc/definitions.md has the rules. Times are
 * in ns. The members are all uint64_t so that they are stored as numbers; a reference that is
 * missing is CS_NONE. */
#ifndef CS_INDEX_CAUSES_H
#define CS_INDEX_CAUSES_H

#include "formats/base/array.h"

enum cs_time_kind {
    CS_TIME_COMPUTATION,
    CS_TIME_COLLECTIVES,
    CS_TIME_POINT_TO_POINT,
    CS_TIME_ONE_SIDED,
    CS_TIME_IO,
    CS_TIME_OTHER,
    CS_TIME_KINDS,
};

/* One rank's sums, over all its threads. */
struct cs_rank_replay {
    uint64_t time[CS_TIME_KINDS]; /* with one thread, they sum to cs_rank_span.active */
    uint64_t wait[CS_TIME_KINDS]; /* the part of `time` in which it waited for another rank */
    uint64_t cost;                /* the waiting of all ranks that it caused, named or not */
    uint64_t critical;            /* its time on the critical path */
};

/* An MPI function at a call site. */
struct cs_place {
    uint64_t region; /* in cs_defs.regions */
    uint64_t site;   /* as cs_site_text() takes it */
};

/* The stretch between two calls, or a call's own transfer or I/O: its time without its wait. */
struct cs_activity {
    uint64_t in_call; /* 1 for a call's own time; `after` and `before` are then both that call */
    struct cs_place after, before;
};

/* A wait through which a delay spreads. */
struct cs_hop {
    struct cs_place place; /* of the call that waits */
    uint64_t rank;         /* that waits; CS_NONE in a collective, where several may */
    uint64_t comm;         /* of the message or collective */
    uint64_t skipped;      /* 1 if hops before this one are left out of a long chain */
};

#define CS_NO_SAVING UINT64_MAX

struct cs_cause {
    struct cs_activity activity;
    uint64_t rank;                   /* of its ranks, the one with the highest cost */
    uint64_t first_rank, rank_count; /* in cs_replay_results.cause_ranks */
    uint64_t first_hop, hop_count;   /* in cs_replay_results.hops */
    uint64_t cost;                   /* the waiting that it causes, summed over ranks */
    uint64_t direct;                 /* the part of `cost` that is waiting for these very ranks */
    uint64_t delay;                  /* the time that `rank` spends too much in the activity */
    uint64_t saving;                 /* of wall time; CS_NO_SAVING if it was not replayed */
};

/* The time that the critical path spends in one activity of one rank. */
struct cs_path_part {
    struct cs_activity activity;
    uint64_t rank, time;
};

struct cs_replay_totals {
    uint64_t known; /* 0 if the trace has no true times; everything else is then empty */
    uint64_t wait;  /* all waiting: the costs of the causes, plus `minor` and `unexplained` */
    uint64_t minor; /* the cost of delays that are too small or too even to be named */
    uint64_t unexplained;
    uint64_t late_sender, late_receiver; /* the parts of `wait` that are waiting for messages */
    uint64_t run;      /* from the first rank's start to the last one's end, on corrected clocks */
    uint64_t ideal;    /* the same if MPI took no time of its own */
    uint64_t critical; /* the length of the critical path */
    uint64_t messages, unmatched;     /* matched messages, and ends that have no other end */
    uint64_t corrections, correction; /* how often a clock was put forward, and the largest sum */
};

/* A zeroed one is empty. */
struct cs_replay_results {
    struct cs_replay_totals totals;
    CS_ARRAY(struct cs_rank_replay) ranks; /* by rank */
    CS_ARRAY(struct cs_cause) causes;      /* the named ones, by falling cost */
    CS_ARRAY(uint64_t) cause_ranks;        /* rising within a cause */
    CS_ARRAY(struct cs_hop) hops;          /* from the cause outwards */
    CS_ARRAY(struct cs_path_part) path;    /* by falling time */
};

#endif
