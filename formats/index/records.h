/* What the index holds. It is a cache, so its layout may change with any version.
 *
 * The calls of one series (communicator, operation) are cut into pages of consecutive numbers. A
 * page has its shapes (the distinct things that its calls asked for, with their totals), its calls,
 * and each member's times. The head lists the pages. Times are in ns since the trace's start, and
 * summed times are summed over ranks. */
#ifndef CS_INDEX_RECORDS_H
#define CS_INDEX_RECORDS_H

#include "formats/index/causes.h"
#include "formats/index/messages.h"
#include "formats/model/defs.h"
#include "formats/model/description.h"

/* A range of bytes, with their hash, in one of the index's files. */
struct cs_extent {
    uint64_t offset, size, hash;
};

struct cs_totals {
    uint64_t calls, time, wait;
    uint64_t overlap; /* further time that overlaps a late non-partner */
    uint64_t tool;    /* waiting that collscope itself caused */
};

static inline uint64_t cs_transfer(const struct cs_totals *totals)
{
    return totals->time - totals->wait - totals->overlap - totals->tool;
}

static inline void cs_totals_add(struct cs_totals *sum, const struct cs_totals *more)
{
    sum->calls += more->calls;
    sum->time += more->time;
    sum->wait += more->wait;
    sum->overlap += more->overlap;
    sum->tool += more->tool;
}

enum cs_class {
    CS_CLASS_EMPTY,
    CS_CLASS_SELF,
    CS_CLASS_ONE_TO_ONE,
    CS_CLASS_ONE_TO_N,
    CS_CLASS_N_TO_ONE,
    CS_CLASS_N_TO_N,
    CS_CLASS_N_TO_M,
    CS_CLASS_NONE,    /* the operation has no matrix */
    CS_CLASS_UNKNOWN, /* the trace lacks some rank's counts */
    CS_CLASSES,
};

enum cs_label {
    CS_LABEL_NONE,
    CS_LABEL_UNIFORM,
    CS_LABEL_SHIFT,
    CS_LABEL_PERMUTATION,
    CS_LABEL_BLOCK,
    CS_LABEL_FEW_TO_MANY,
    CS_LABEL_MANY_TO_FEW,
    CS_LABEL_BANDED,
    CS_LABEL_SPARSE,
    CS_LABEL_DENSE,
    CS_LABELS,
};

/* A shape's flags are the union of its members' enum cs_head_flag bits, and these. */
enum {
    CS_DISAGREES = CS_HEAD_FLAGS,      /* on the root, or on what is sent and received */
    CS_UNMATCHED = 2 * CS_HEAD_FLAGS,  /* only some members have OTF2's collective record */
    CS_NO_BYTES = 4 * CS_HEAD_FLAGS,   /* `bytes` is 0 for lack of some member's counts */
    CS_NO_PAYLOAD = 8 * CS_HEAD_FLAGS, /* the same for `payload` */
};

/* What is known of one distinct matrix. */
struct cs_matrix_summary {
    uint64_t key;       /* tells shapes apart: all descriptions, sites included */
    uint64_t content;   /* the hash of the bytes */
    uint64_t structure; /* the hash of which cells are not zero */
    uint64_t pattern;   /* the hash that calls of one pattern share */
    uint64_t class, label, flags;
    uint64_t present, inside; /* members that entered, and those of them that never came back */
    uint64_t bytes;           /* the sum of the matrix */
    uint64_t payload;         /* what the members put into a reduction */
    uint64_t rows;            /* of the matrix that are known */
    uint64_t cells, nonzero, least_nonzero, most; /* of the messages in those rows */
    uint64_t away, links;                         /* bytes and non-zero cells off the diagonal */
    uint64_t least_size, most_size;               /* of the datatypes; 0 when there are none */
    uint64_t top_sender, top_sent, top_receiver, top_received; /* world ranks, off the diagonal */
    struct cs_extent descriptions;                             /* of the members */
};

/* Sizes go into bin 0 for 0 bytes, and into bin k for 2^(k-1) up to below 2^k. */
enum { CS_BINS = 65 };

static inline unsigned cs_bin_of(uint64_t bytes)
{
    return bytes ? 64 - (unsigned)__builtin_clzll(bytes) : 0;
}

/* What the calls of a page that have the same arguments and sites on all members share. */
struct cs_call_shape {
    struct cs_matrix_summary facts;
    struct cs_cursor bins;    /* bin, messages, bytes; for a reduction, of the members' payloads */
    struct cs_cursor degrees; /* for each direction, a count and that many of: peers, ranks */
    struct cs_cursor sites;   /* the members' distinct sites, as references */
    struct cs_totals totals;
};

/* These leave out the totals. A shape that was read borrows from the bytes behind `in`. */
void cs_call_shape_put(struct cs_buf *buf, const struct cs_call_shape *shape);
void cs_call_shape_get(struct cs_cursor *in, struct cs_call_shape *shape);

/* Returns the site of its first member that has one, or CS_NONE. */
static inline uint32_t cs_call_shape_site(const struct cs_call_shape *shape)
{
    struct cs_cursor in = shape->sites;
    return cs_left(&in) ? (uint32_t)cs_get(&in) : CS_NONE;
}

/* One collective, over all its members. */
struct cs_indexed_call {
    uint64_t number, start, span; /* from the first entry to the last exit */
    uint64_t lateness;            /* of the last to enter */
    uint32_t last;                /* that one's world rank */
    uint32_t shape;               /* in its page */
    struct cs_totals totals;
};

/* A call is stored as its difference from the one before it in the page. For the first, `before` is
 * zeroed. */
static inline void cs_indexed_call_put(struct cs_buf *buf, const struct cs_indexed_call *call,
                                       const struct cs_indexed_call *before)
{
    uint8_t *to = cs_buf_room(buf, 10 * CS_NUMBER_MAX);
    if (!to)
        return;
    const bool rare =
        call->number != before->number + 1 || call->totals.overlap || call->totals.tool;
    to = cs_number_store(to, (uint64_t)call->shape << 1 | rare);
    to = cs_number_store(to, cs_zigzag((int64_t)(call->start - before->start)));
    to = cs_number_store(to, call->span);
    to = cs_number_store(to, call->lateness);
    to = cs_number_store(to, call->last);
    to = cs_number_store(to, call->totals.time);
    to = cs_number_store(to, call->totals.wait);
    if (rare) {
        to = cs_number_store(to, call->number - before->number);
        to = cs_number_store(to, call->totals.overlap);
        to = cs_number_store(to, call->totals.tool);
    }
    buf->count = (size_t)(to - buf->at);
}

/* Reads the next call into *call, which must hold the one before it. */
static inline void cs_indexed_call_get(struct cs_cursor *in, struct cs_indexed_call *call)
{
    const uint64_t tag = cs_get(in);
    call->shape = (uint32_t)(tag >> 1);
    call->start += (uint64_t)cs_get_signed(in);
    call->span = cs_get(in);
    call->lateness = cs_get(in);
    call->last = (uint32_t)cs_get(in);
    call->totals.calls = 1;
    call->totals.time = cs_get(in);
    call->totals.wait = cs_get(in);
    call->number += tag & 1 ? cs_get(in) : 1;
    call->totals.overlap = tag & 1 ? cs_get(in) : 0;
    call->totals.tool = tag & 1 ? cs_get(in) : 0;
}

/* One member's part in one call. */
struct cs_times {
    uint64_t entry, begin, exit; /* `begin` is the entry into the call that completed it */
    uint64_t excused;            /* how long collscope had kept the rank busy before `entry` */
    uint32_t description;        /* in its segment's list, while the index is built */
    uint32_t shared;             /* the other collectives that the same call completed */
    bool inside;                 /* it never came back; `exit` equals `entry` */
    bool plain;                  /* OTF2 has a record for the operation, but this one has none */
};

/* A segment is the times of one member in consecutive calls, each relative to the last entry. */
static inline void cs_times_put(struct cs_buf *buf, const struct cs_times *times, uint64_t before)
{
    uint8_t *to = cs_buf_room(buf, 6 * CS_NUMBER_MAX);
    if (!to)
        return;
    const uint64_t flags =
        (uint64_t)times->shared << 2 | (uint64_t)times->inside << 1 | times->plain;
    const bool rare = flags | times->excused | (times->begin - times->entry);
    to = cs_number_store(to, (uint64_t)times->description << 1 | rare);
    to = cs_number_store(to, times->entry - before);
    to = cs_number_store(to, times->exit - times->begin);
    if (rare) {
        to = cs_number_store(to, flags);
        to = cs_number_store(to, times->begin - times->entry);
        to = cs_number_store(to, times->excused);
    }
    buf->count = (size_t)(to - buf->at);
}

/* times->entry must hold the entry before. */
static inline void cs_times_get(struct cs_cursor *in, struct cs_times *times)
{
    const uint64_t tag = cs_get(in), entry = times->entry + cs_get(in), duration = cs_get(in);
    const uint64_t flags = tag & 1 ? cs_get(in) : 0;
    times->description = (uint32_t)(tag >> 1);
    times->entry = entry;
    times->begin = entry + (tag & 1 ? cs_get(in) : 0);
    times->exit = times->begin + duration;
    times->excused = tag & 1 ? cs_get(in) : 0;
    times->shared = (uint32_t)(flags >> 2);
    times->inside = flags & 2;
    times->plain = flags & 1;
}

struct cs_segment {
    uint64_t first; /* call number */
    uint32_t member;
    uint32_t descriptions; /* where its list starts, while the index is built */
    struct cs_cursor times;
};

void cs_segment_put(struct cs_buf *buf, const struct cs_segment *segment);
struct cs_segment cs_segment_get(struct cs_cursor *in, uint32_t members);

enum cs_section { CS_SHAPES, CS_CALLS, CS_SEGMENTS, CS_SECTIONS };

/* The head's record of one page. `instance` numbers the persistent requests of one operation. */
struct cs_page_entry {
    uint64_t comm, op, instance;
    uint64_t first, last; /* call numbers */
    uint64_t start, end;
    uint64_t part; /* the file */
    struct cs_extent sections[CS_SECTIONS];
};

/* An entry with the comm, op and instance of a key from cs_series_key(). */
static inline struct cs_page_entry cs_series_entry(uint64_t key)
{
    return (struct cs_page_entry){
        .comm = key >> 32, .op = key >> 24 & 0xff, .instance = key & 0xffffff};
}

static inline uint64_t cs_entry_series(const struct cs_page_entry *entry)
{
    return cs_series_key((uint32_t)entry->comm, (uint32_t)entry->op, (uint32_t)entry->instance);
}

/* The head's record of one page of messages; formats/index/messages.h has its sections. */
struct cs_message_page {
    uint64_t part;
    uint64_t start, end;    /* the first and the last time at which one was sent */
    uint64_t messages;      /* those that are point-to-point, matched or not */
    uint64_t lone_receives; /* those of them that have no send */
    struct cs_extent groups, records;
};

/* One rank's sums over collectives. */
struct cs_rank_totals {
    struct cs_totals totals;
    uint64_t lateness, caused;
    uint64_t last;           /* calls in which it entered last, and so made another wait */
    uint64_t sent, received; /* matrix bytes */
    uint64_t away, moving;   /* bytes to other ranks, and the transfer time of those calls */
    /* The most by which an exit precedes an entry that it depends on, beyond what the two clocks'
     * measured uncertainties allow, where one of the two is on this rank's host. It is of the whole
     * trace, and so is set only in the index's head. It is 0 on the host of rank 0. */
    uint64_t clock_excess;
};

enum cs_measure { CS_LATENESS, CS_WAIT, CS_TRANSFER, CS_BANDWIDTH, CS_MEASURES };
enum { CS_PERCENTILES = 3 };

/* The 50th, 90th and 99th percentile of each measure, plus one; 0 where there was no sample. */
struct cs_percentiles {
    uint64_t of[CS_MEASURES][CS_PERCENTILES];
};

/* Where a rank's record ends. */
struct cs_rank_span {
    uint64_t active;       /* from leaving its first MPI call to leaving its last */
    uint64_t region, site; /* of the last call, or of one that it never left; plus one */
    uint64_t inside;
};

/* Calls that are no collective, by function and site. `calls` counts each rank's. */
struct cs_noncollective_totals {
    uint64_t region, site, calls, time, bytes;
};

/* A zeroed one is empty. */
struct cs_index_head {
    uint64_t stamp, generation;
    struct cs_defs defs;
    CS_ARRAY(struct cs_page_entry) pages; /* by communicator, operation and number */
    CS_ARRAY(struct cs_rank_totals) ranks;
    CS_ARRAY(struct cs_percentiles) percentiles; /* by rank, then one for all */
    CS_ARRAY(struct cs_rank_span) spans;
    CS_ARRAY(struct cs_noncollective_totals) others;
    CS_ARRAY(struct cs_message_page) message_pages;
    struct cs_replay_results replay;
    struct cs_buf flaws; /* texts, for `check` */
};

/* Reading returns false if the bytes are malformed or memory is out. Free the head either way. */
void cs_index_head_put(struct cs_buf *buf, const struct cs_index_head *head);
bool cs_index_head_get(struct cs_cursor in, struct cs_index_head *head);
void cs_index_head_free(struct cs_index_head *head);

#endif
