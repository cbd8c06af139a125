#include "libtrace/capture.h"

#include "formats/journal/mapping.h"
#include "formats/runtime/guest.h"

struct cs_capture cs_capture;
atomic_bool cs_watched[CS_OPS] = {[CS_OP_init] = true, [CS_OP_init_thread] = true};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct cs_stream facts;
static atomic_bool on;

static void watch_nothing(void)
{
    on = false;
    for (size_t op = 0; op < CS_OPS; op++)
        cs_watched[op] = false;
}

static bool follows_requests(const struct cs_op_info *op)
{
    return op->role == CS_ROLE_START || op->role == CS_ROLE_COMPLETE ||
           op->role == CS_ROLE_RELEASE || op->role == CS_ROLE_PARTITION;
}

int cs_capture_open(const struct cs_identity *identity, struct cs_error *err)
{
    uint32_t row;
    if (cs_process_create(&facts, &cs_capture.journal, &row, err) < 0)
        return -1;
    cs_capture.first_on_host = row == 0;
    cs_capture.first_stream = facts.offset;
    cs_tell_identity(&facts, identity);
    on = true;
    for (size_t op = 0; op < CS_OPS; op++) {
        const struct cs_op_info *info = &cs_ops[op];
        /* Communicators are followed even where their making is not recorded, and so are the
         * probes that tell a matched receive its communicator. So are windows and files, inside
         * whose calls MPI may make others. */
        cs_watched[op] =
            info->role == CS_ROLE_DERIVE || info->role == CS_ROLE_ASSEMBLE ||
            info->role == CS_ROLE_WINDOW || info->role == CS_ROLE_FILE ||
            ((op == CS_OP_mprobe || op == CS_OP_improbe) &&
             (cs_capture.settings.ops[CS_OP_mrecv] || cs_capture.settings.ops[CS_OP_imrecv])) ||
            (cs_capture.settings.ops[op] && !follows_requests(info));
    }
    return 0;
}

void cs_capture_watch_requests(void)
{
    for (size_t op = 0; op < CS_OPS && on; op++)
        if (follows_requests(&cs_ops[op]))
            cs_watched[op] = true;
}

bool cs_capture_is_on(void)
{
    return on;
}

void cs_capture_close(void)
{
    pthread_mutex_lock(&lock);
    if (on)
        cs_tell_ending(&facts, CS_FINISHED);
    watch_nothing();
    cs_stream_close(&facts);
    pthread_mutex_unlock(&lock);
}

struct cause {
    const char *format;
    va_list *arguments;
};

static void step_aside(void *data)
{
    const struct cause *cause = data;
    char text[512];
    /* The compiler checks the format where cs_capture_give_up is called. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
    vsnprintf(text, sizeof text, cause->format, *cause->arguments);
#pragma GCC diagnostic pop
    cs_note("rank %" PRIu32 " stops recording, so the trace will be incomplete: %s",
            cs_capture.rank, text);
    CS_TELL(ending, CS_GAVE_UP);
}

void cs_capture_give_up(const char *format, ...)
{
    if (!atomic_exchange(&on, false))
        return;
    watch_nothing();
    va_list list;
    va_start(list, format);
    cs_guest_run(step_aside, &(struct cause){format, &list});
    va_end(list);
}

static void give_up_for(void *error)
{
    cs_capture_give_up("%s: %s", cs_capture.journal.path.text, cs_host_strerror(*(int *)error));
}

void cs_capture_give_up_for(int error)
{
    cs_guest_run(give_up_for, &error);
}

void cs_capture_note_missed(const char *cause)
{
    static atomic_bool noted;
    if (atomic_exchange(&noted, true))
        return;
    if (cs_capture.rank == 0)
        cs_note("the trace will be incomplete: %s", cause);
    CS_TELL(property, CS_PROPERTY_MISSED, cause);
    cs_capture_note_gaps();
}

void cs_capture_note_gaps(void)
{
    static atomic_bool noted;
    struct cs_stream *stream = atomic_exchange(&noted, true) ? NULL : cs_facts_lock();
    if (stream) {
        cs_tell_gaps(stream);
        cs_facts_unlock();
    }
}

struct cs_stream *cs_facts_lock(void)
{
    pthread_mutex_lock(&lock);
    if (facts.header)
        return &facts;
    pthread_mutex_unlock(&lock);
    return NULL;
}

void cs_facts_unlock(void)
{
    const int error = facts.error;
    pthread_mutex_unlock(&lock);
    if (error)
        cs_capture_give_up_for(error);
}

void cs_capture_disown(void)
{
    watch_nothing();
    pthread_mutex_init(&lock, NULL);
    facts.header = NULL;
    cs_mappings_detach();
    cs_host_disown(&cs_capture.journal);
}
