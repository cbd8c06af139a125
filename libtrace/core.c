/* The core's entry, and the calls that begin, pause and end capture. */
#include "libtrace/core.h"

#include "formats/journal/mapping.h"
#include "formats/runtime/guest.h"
#include "libtrace/entry.h"
#include "libtrace/job.h"
#include "libtrace/members.h"
#include "libtrace/request.h"
#include "libtrace/site.h"
#include "libtrace/unwinder.h"

static bool init_seen, capturing;
static struct cs_clock_reading before_init;
static void *finalize_caller;

static bool saw_init(void)
{
    return init_seen;
}

const struct cs_core cs_core = {cs_entry_bind, saw_init};

/* Records a call that no role has timed. */
static void record(struct cs_call *c, uint64_t entered)
{
    if (!cs_capture_is_on() || !cs_thread_claim(c))
        return;
    c->site = cs_site(c);
    c->entered = entered;
    cs_thread_record(c, cs_thread_plain_slot(c), cs_ticks());
    c->thread->busy = false;
}

static void end(CS_UNUSED void *data)
{
    const uint64_t entered = cs_ticks();
    cs_capture.preload->admit_faults();
    cs_guest_stay_killable();
    record(&(struct cs_call){.op = CS_OP_finalize, .caller = finalize_caller}, entered);
    if (cs_requests_dangle())
        cs_capture_note_gaps();
    cs_entries_check();
    cs_job_end();
    cs_members_close();
    cs_capture.preload->catch_faults(NULL);
}

/* MPI_Finalize deletes the attributes of MPI_COMM_SELF first, newest first, while all of MPI still
 * works. Ending here catches the collectives in the application's own such callbacks, and works
 * when another tool takes MPI_Finalize. */
static int on_finalize(CS_UNUSED MPI_Comm comm, CS_UNUSED int key, CS_UNUSED void *value,
                       CS_UNUSED void *extra)
{
    if (capturing) {
        capturing = false;
        cs_guest_run(end, NULL);
    }
    return MPI_SUCCESS;
}

static void disown(void)
{
    const int saved_errno = errno;
    capturing = false;
    cs_capture_disown();
    cs_capture.preload->catch_faults(NULL);
    errno = saved_errno;
}

static void announce(CS_UNUSED void *data)
{
    cs_clock_choose();
    before_init = cs_clock_read();
    cs_job_announce();
}

bool cs_init_before(CS_UNUSED struct cs_call *c)
{
    if (init_seen)
        return false;
    init_seen = true;
    cs_guest_run(announce, NULL);
    return true;
}

static void begin(void *call)
{
    int level, key;
    cs_guest_stay_killable();
    PMPI_Query_thread(&level);
    cs_capture.threaded = level == MPI_THREAD_MULTIPLE;
    cs_capture.preload->catch_faults(cs_mapping_repair);
    cs_capture.preload->admit_faults();
    if (!(capturing = cs_job_begin(before_init))) {
        cs_capture.preload->catch_faults(NULL);
        return;
    }
    if (cs_capture.settings.stack > 1)
        cs_unwinder_open();
    cs_members_open();
    cs_communicators_open();
    PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, NULL);
    PMPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    pthread_atfork(NULL, NULL, disown);
    cs_thread_adopt();
    cs_job_align();
    record(call, before_init.ticks);
}

static void withdraw(CS_UNUSED void *data)
{
    cs_job_withdraw();
}

void cs_init_after(struct cs_call *c, int result)
{
    cs_guest_run(result == MPI_SUCCESS ? begin : withdraw, c);
}

bool cs_control_before(struct cs_call *c)
{
    if (c->op == CS_OP_finalize) {
        finalize_caller = finalize_caller ? finalize_caller : c->caller;
        return false;
    }
    if (!cs_thread_claim(c))
        return false;
    cs_call_enter(c, CS_NONE, 0);
    return true;
}

/* Level 0 pauses. Level 2 asks for a flush, which a journal does not need. Any other resumes. */
void cs_control_after(struct cs_call *c, CS_UNUSED int result)
{
    if (c->count == 0)
        cs_capture_note_gaps();
    if (c->count != 2)
        cs_capture.paused = c->count == 0;
    cs_thread_record(c, cs_thread_plain_slot(c), cs_ticks());
    c->thread->busy = false;
}
