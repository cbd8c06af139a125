/* Preloaded into MPICH jobs that have more ranks than cores. MPICH over UCX polls without ever
 * giving up the processor, so each message would wait for the end of a time slice. */
#include <dlfcn.h>
#include <sched.h>
#include <stdatomic.h>

typedef unsigned progress_function(void *worker);
progress_function ucp_worker_progress;

unsigned ucp_worker_progress(void *worker)
{
    static progress_function *_Atomic next;
    if (!next)
        next = (progress_function *)dlsym(RTLD_NEXT, "ucp_worker_progress");
    const unsigned events = atomic_load(&next)(worker);
    if (!events)
        sched_yield();
    return events;
}
