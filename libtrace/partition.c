/* The partitions of a message. The message counts as sent when the last of them is ready. */
#include "libtrace/poll.h"
#include "libtrace/request.h"
#include "libtrace/site.h"

/* All that needs the request comes before the call, after which another thread may free it. */
bool cs_partition_before(struct cs_call *c)
{
    if (!cs_thread_claim(c))
        return false;
    struct cs_followed_request *request =
        cs_request_find_persistent(cs_request_key(c->partitioned));
    c->number = 0;
    if (!(c->recorded = request && request->active))
        return true;
    struct cs_message *message = &request->message;
    if (!c->polls && request->kind == CS_REQUEST_SEND && c->count > 0 &&
        !__atomic_sub_fetch(&message->unready, c->count, __ATOMIC_ACQ_REL)) {
        c->number = request->id;
        c->sent = (struct cs_message_mark){message->comm, (uint32_t)message->peer,
                                           (uint32_t)message->tag, message->bytes};
    }
    cs_poll_or_call_enter(c);
    return true;
}

void cs_partition_after(struct cs_call *c, int result)
{
    if (c->recorded && c->polls && result == MPI_SUCCESS && !*c->flag) {
        cs_poll_failed(c);
    } else if (c->recorded) {
        const uint64_t left = cs_ticks();
        if (c->number && result == MPI_SUCCESS)
            cs_journal_message(&c->thread->journal, CS_MARK_ISEND, c->number, c->sent.comm,
                               (int)c->sent.peer, (int)c->sent.tag, c->sent.bytes);
        cs_poll_or_call_record(c, left);
    }
    c->thread->busy = false;
}
