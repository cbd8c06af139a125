#include "analyzer/replay/interleave.h"

#include "analyzer/replay/heap.h"

enum { READ_AHEAD = 1 << 14 };

/* The spool holds each event as it lies in memory, followed by its marks. */
struct thread {
    uint64_t offset, end; /* of what has not been handed out yet */
    struct cs_buf window;
    size_t used; /* of the window */
};

void cs_interleaver_begin_thread(struct cs_interleaver *interleaver)
{
    CS_ADD(interleaver->starts, cs_spool_size(&interleaver->spool));
}

int cs_interleaver_add(struct cs_interleaver *interleaver, const struct cs_call_event *event,
                       struct cs_error *err)
{
    cs_put_bytes(&interleaver->spool.tail, event, sizeof *event);
    cs_put_bytes(&interleaver->spool.tail, event->marks, event->mark_count * sizeof *event->marks);
    return cs_spool_settle(&interleaver->spool, err);
}

/* Returns the thread's next `size` bytes, or NULL on failure. */
static void *peek(struct cs_spool *spool, struct thread *thread, size_t size, struct cs_error *err)
{
    if (thread->used + size > thread->window.count) {
        const size_t wanted = CS_MIN(CS_MAX(size, READ_AHEAD), thread->end - thread->offset);
        cs_xalloc_check(CS_RESERVE(thread->window, wanted));
        if (cs_spool_read(spool, thread->offset, wanted, thread->window.at, err) < 0)
            return NULL;
        thread->window.count = wanted;
        thread->used = 0;
    }
    return thread->window.at + thread->used;
}

static int queue_next(struct cs_spool *spool, struct thread *threads, size_t index,
                      struct cs_heap *queue, struct cs_error *err)
{
    if (threads[index].offset == threads[index].end)
        return 0;
    const struct cs_call_event *event = peek(spool, &threads[index], sizeof *event, err);
    if (event)
        cs_heap_push(queue, event->enter, index);
    return event ? 0 : -1;
}

/* Takes the event that queue_next() has looked at. */
static const struct cs_call_event *take(struct cs_spool *spool, struct thread *thread,
                                        struct cs_error *err)
{
    struct cs_call_event *event = peek(spool, thread, sizeof *event, err);
    const size_t size = sizeof *event + (event ? event->mark_count : 0) * sizeof *event->marks;
    if (!event || !(event = peek(spool, thread, size, err)))
        return NULL;
    event->marks = (const struct cs_mark *)(event + 1);
    thread->used += size;
    thread->offset += size;
    return event;
}

int cs_interleaver_run(struct cs_interleaver *interleaver, cs_thread_event_handler *handler,
                       void *data, struct cs_error *err)
{
    struct cs_spool *spool = &interleaver->spool;
    const size_t count = interleaver->starts.count;
    struct thread *threads = CS_NEW(struct thread, count);
    struct cs_heap queue = {0};
    int status = 0;
    for (size_t i = 0; i < count && status == 0; i++) {
        threads[i].offset = interleaver->starts.at[i];
        threads[i].end = i + 1 < count ? interleaver->starts.at[i + 1] : cs_spool_size(spool);
        status = queue_next(spool, threads, i, &queue, err);
    }
    while (status == 0 && queue.count) {
        const size_t index = cs_heap_pop(&queue).value;
        const struct cs_call_event *event = take(spool, &threads[index], err);
        status = event ? handler(data, (uint32_t)index, event, err) : -1;
        if (status == 0)
            status = queue_next(spool, threads, index, &queue, err);
    }
    for (size_t i = 0; i < count; i++)
        cs_buf_free(&threads[i].window);
    free(threads);
    free(queue.at);
    return status;
}

void cs_interleaver_clear(struct cs_interleaver *interleaver)
{
    const char *folder = interleaver->spool.folder;
    cs_spool_free(&interleaver->spool);
    free(interleaver->starts.at);
    *interleaver = (struct cs_interleaver){.spool.folder = folder};
}
