#include "libtrace/request.h"

#include "libtrace/fortran.h"

/* Any thread may complete a request, so the table is shared; it is split so that threads rarely
 * meet. A value is the last request of a circular queue. */
enum { SHARDS = 64, MOST_SPARE = 4096 };

static struct shard {
    _Alignas(64) pthread_mutex_t lock; /* zeroed, which is PTHREAD_MUTEX_INITIALIZER on Linux */
    struct cs_map queues;
} shards[SHARDS];

static inline struct shard *enter(uint64_t key)
{
    if (CS_LIKELY(!cs_capture.threaded))
        return shards;
    struct shard *shard = &shards[cs_handle_place(key * 31, SHARDS)];
    pthread_mutex_lock(&shard->lock);
    return shard;
}

static inline void leave(struct shard *shard)
{
    if (CS_UNLIKELY(cs_capture.threaded))
        pthread_mutex_unlock(&shard->lock);
}

struct cs_followed_request *cs_request_create(const struct cs_call *c, enum cs_request_kind kind)
{
    struct cs_thread *thread = c->thread;
    if (CS_UNLIKELY(!cs_is_watched(CS_OP_request_free)) && kind != CS_REQUEST_HANDLE)
        cs_capture_watch_requests();
    struct cs_followed_request *request = thread->spare_requests;
    if (request) {
        thread->spare_requests = request->next;
        thread->spare_count--;
    } else if (!(request = malloc(sizeof *request))) {
        cs_capture_give_up("out of memory");
        return NULL;
    }
    request->kind = kind;
    request->persistent = cs_ops[c->op].traits & CS_PERSISTENT;
    request->active = false;
    request->owner = thread->index;
    return request;
}

bool cs_request_follow_as(struct cs_thread *thread, struct cs_followed_request *request,
                          uint64_t key)
{
    struct shard *shard = enter(key);
    uint64_t *queue = cs_map_at(&shard->queues, key, 0);
    if (queue) {
        struct cs_followed_request *last = (struct cs_followed_request *)(uintptr_t)*queue;
        request->next = last ? last->next : request;
        if (last)
            last->next = request;
        *queue = (uintptr_t)request;
    }
    leave(shard);
    if (!queue) {
        cs_request_recycle(thread, request);
        cs_capture_give_up("out of memory");
    }
    return queue;
}

void cs_request_follow(const struct cs_call *c, struct cs_followed_request *request)
{
    const uint64_t key = request->kind == CS_REQUEST_MESSAGE
                             ? cs_message_key(CS_HANDLE_AT(c, Message, c->made, 0))
                             : cs_request_key(CS_HANDLE_AT(c, Request, c->requests, 0));
    cs_request_follow_as(c->thread, request, key);
}

struct cs_followed_request *cs_request_find_persistent(uint64_t key)
{
    struct shard *shard = enter(key);
    const uint64_t *queue = cs_map_find(&shard->queues, key);
    struct cs_followed_request *last =
        queue ? (struct cs_followed_request *)(uintptr_t)*queue : NULL;
    last = last && last->persistent ? last : NULL;
    leave(shard);
    return last;
}

bool cs_request_exists(uint64_t key)
{
    struct shard *shard = enter(key);
    const bool exists = cs_map_find(&shard->queues, key);
    leave(shard);
    return exists;
}

struct cs_followed_request *cs_request_take(struct cs_thread *thread, uint64_t key,
                                            bool keep_persistent)
{
    struct shard *shard = enter(key);
    uint64_t *queue = cs_map_find(&shard->queues, key);
    struct cs_followed_request *request = NULL;
    if (queue) {
        struct cs_followed_request *const last = (struct cs_followed_request *)(uintptr_t)*queue,
                                          *before = last;
        while (before->next->owner != thread->index && before->next != last)
            before = before->next;
        before = before->next->owner == thread->index ? before : last;
        request = before->next;
        if (!request->persistent || !keep_persistent) {
            before->next = request->next;
            *queue = (uintptr_t)(request == last ? before : last);
            if (request == before)
                cs_map_remove(&shard->queues, queue);
        }
    }
    leave(shard);
    return request;
}

void cs_request_recycle(struct cs_thread *thread, struct cs_followed_request *request)
{
    if (request->kind == CS_REQUEST_COLLECTIVE && request->collective.checked)
        cs_checked_free(request->collective.checked);
    if (request->kind == CS_REQUEST_COLLECTIVE && request->persistent)
        cs_buf_free(&request->collective.bytes);
    if (request->kind == CS_REQUEST_HANDLE) {
        free(request->opened.targets.at);
        free(request->opened.origins.at);
    }
    /* A thread that only completes what others start must not hoard. */
    if (thread->spare_count == MOST_SPARE) {
        free(request);
        return;
    }
    request->next = thread->spare_requests;
    thread->spare_requests = request;
    thread->spare_count++;
}

bool cs_requests_dangle(void)
{
    for (const struct shard *shard = shards; shard < shards + SHARDS; shard++) {
        for (size_t i = 0; shard->queues.count && i <= shard->queues.mask; i++) {
            const struct cs_map_slot *slot = &shard->queues.slots[i];
            const struct cs_followed_request *last = (const void *)(uintptr_t)slot->value,
                                             *request = last;
            while (slot->used && request) {
                if (request->kind == CS_REQUEST_COLLECTIVE && request->active)
                    return true;
                request = request->next == last ? NULL : request->next;
            }
        }
    }
    return false;
}
