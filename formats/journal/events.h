/* The records of a thread's stream. The first word of each has its kind in the low
 * four bits. Times are in the process's own ticks. Marks stand before the call that they belong
 * to; a blocking collective needs none, since its description says it all. */
#ifndef CS_JOURNAL_EVENTS_H
#define CS_JOURNAL_EVENTS_H

#include "formats/journal/stream.h"
#include "formats/model/event.h"

enum cs_record {
    CS_RECORD_SHORT_CALL = 1, /* slot:14 gap:24 duration:22 */
    CS_RECORD_CALL,           /* slot; enter; leave */
    CS_RECORD_NUMBER,         /* of the next collective; or the next message's bytes >> 32 */
    CS_RECORD_STARTED,        /* slot:14 request:46 */
    CS_RECORD_COMPLETED,      /* slot:14 request:46; number */
    CS_RECORD_REQUEST,        /* mark kind:14 request:46 */
    CS_RECORD_MESSAGE,        /* mark kind:14 request:46; comm:32 peer:32; tag:32 bytes:32 */
    CS_RECORD_DESCRIPTION,    /* size; head and body. It takes the next slot. */
    CS_RECORD_FORGET,         /* slots start again at 0 */
    CS_RECORD_TOOL,           /* nothing; start; end */
    CS_RECORD_FACT,           /* size; bytes. Only in a process's first stream. */

    /* size; bytes. The format keeps the kinds from here on, and readers pass over them. */
    CS_RECORD_RESERVED,
};

enum { CS_KIND_BITS = 4, CS_SLOT_BITS = 14, CS_GAP_BITS = 24, CS_DURATION_BITS = 22 };
enum { CS_SLOTS = 1 << CS_SLOT_BITS, CS_REST_SHIFT = CS_KIND_BITS + CS_SLOT_BITS };

/* A request id is its thread, above a counter. */
enum { CS_REQUEST_COUNTER_BITS = 34, CS_MAX_THREADS = 1 << 12 };

/* In a REQUEST record, this stands in place of the kind, and an enum cs_polling of the request. */
enum { CS_POLLING_NOTE = CS_SLOTS - 1 };

struct cs_journal {
    struct cs_stream stream;
    uint64_t last_leave;
};

static inline uint64_t cs_record_word(enum cs_record kind, uint32_t slot, uint64_t rest)
{
    return kind | (uint64_t)slot << CS_KIND_BITS | rest << CS_REST_SHIFT;
}

static inline void cs_journal_bytes(struct cs_stream *stream, enum cs_record kind,
                                    const struct cs_buf *bytes)
{
    cs_stream_put(stream, cs_record_word(kind, 0, bytes->count));
    cs_stream_put_bytes(stream, bytes->at, bytes->count);
}

/* Notes the call that the thread is about to make, in case it never returns. */
static inline void cs_journal_enter(struct cs_journal *journal, uint32_t op, uint32_t comm,
                                    uint32_t site, uint64_t number, uint64_t ticks)
{
    struct cs_open_call entry = {ticks, (uint64_t)comm << 32 | site, number, op, 0};
    entry.check = cs_open_call_check(&entry);
    /* Ticks are 0 between calls and stored last, so ticks with a wrong check mean damage. */
    entry.ticks = 0;
    journal->stream.header->entry = entry;
    atomic_signal_fence(memory_order_release);
    journal->stream.header->entry.ticks = ticks;
}

static inline void cs_journal_forget_entry(struct cs_journal *journal)
{
    atomic_signal_fence(memory_order_release);
    journal->stream.header->entry.ticks = 0;
}

/* Adds the call, and commits it with its marks. */
CS_INLINE void cs_journal_call(struct cs_journal *journal, uint32_t slot, uint64_t enter,
                               uint64_t leave)
{
    struct cs_stream *stream = &journal->stream;
    const uint64_t gap = enter - journal->last_leave, duration = leave - enter;
    if (CS_LIKELY(!(gap >> CS_GAP_BITS | duration >> CS_DURATION_BITS))) {
        cs_stream_put(stream,
                      cs_record_word(CS_RECORD_SHORT_CALL, slot, gap | duration << CS_GAP_BITS));
    } else {
        cs_stream_put(stream, cs_record_word(CS_RECORD_CALL, slot, 0));
        cs_stream_put(stream, enter);
        cs_stream_put(stream, leave);
    }
    journal->last_leave = leave;
    cs_stream_commit(stream);
    cs_journal_forget_entry(journal);
}

static inline void cs_journal_tool(struct cs_journal *journal, uint64_t start, uint64_t end)
{
    cs_stream_put(&journal->stream, CS_RECORD_TOOL);
    cs_stream_put(&journal->stream, start);
    cs_stream_put(&journal->stream, end);
    cs_stream_commit(&journal->stream);
}

static inline void cs_journal_message(struct cs_journal *journal, enum cs_mark_kind kind,
                                      uint64_t request, uint32_t comm, int peer, int tag,
                                      uint64_t bytes)
{
    if (CS_UNLIKELY(bytes >> 32))
        cs_stream_put(&journal->stream, cs_record_word(CS_RECORD_NUMBER, 0, bytes >> 32));
    cs_stream_put(&journal->stream, cs_record_word(CS_RECORD_MESSAGE, kind, request));
    cs_stream_put(&journal->stream, (uint64_t)comm << 32 | (uint32_t)peer);
    cs_stream_put(&journal->stream, (uint64_t)(uint32_t)tag << 32 | (uint32_t)bytes);
}

/* Adds a mark of a window or a file. It is a MESSAGE record, with the process's number for the
 * handle in place of the communicator, and the flags of I/O in place of the tag. `amount` is bytes,
 * or the number of a CS_MARK_SYNC. */
static inline void cs_journal_handle(struct cs_journal *journal, enum cs_mark_kind kind,
                                     uint64_t request, uint32_t handle, uint32_t peer,
                                     uint32_t flags, uint64_t amount)
{
    cs_journal_message(journal, kind, request, handle, (int)peer, (int)flags, amount);
}

#endif
