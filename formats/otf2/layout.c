/* Names, codes and libotf2's errors, which the archive's writer and reader share. */
#include "formats/otf2/layout.h"

#include <errno.h>
#include <pthread.h>

const OTF2_CollectiveOp cs_otf2_ops[CS_OPS] = {
#define CS_COLLECTIVE(Name, name, otf2, ...)                                                       \
    OTF2_COLLECTIVE_OP_##otf2, OTF2_COLLECTIVE_OP_##otf2, OTF2_COLLECTIVE_OP_##otf2,
#define CS_CALL(...) OTF2_COLLECTIVE_OP_CREATE_HANDLE,
#include "formats/model/calls.def"
};

struct cs_path cs_location_path(const char *stem, uint64_t id, size_t file)
{
    return cs_path("%s/%" PRIu64 ".%s", stem, id, file ? "evt" : "def");
}

/* libotf2 reports an error on the thread that caused it. */
static CS_THREAD_LOCAL OTF2_ErrorCode first_error;

static OTF2_ErrorCode remember(CS_UNUSED void *data, CS_UNUSED const char *file,
                               CS_UNUSED uint64_t line, CS_UNUSED const char *function,
                               OTF2_ErrorCode code, CS_UNUSED const char *format,
                               CS_UNUSED va_list list)
{
    if (first_error == OTF2_SUCCESS && code > OTF2_SUCCESS)
        first_error = code;
    return code;
}

static void register_callback(void)
{
    OTF2_Error_RegisterCallback(remember, NULL);
}

void cs_otf2_capture_errors(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, register_callback);
    first_error = OTF2_SUCCESS;
}

struct cs_otf2_cause cs_otf2_cause(void)
{
    struct cs_otf2_cause cause = {"libotf2 failed without a reason"};
    if (first_error != OTF2_SUCCESS)
        snprintf(cause.text, sizeof cause.text, "%s (from libotf2)",
                 OTF2_Error_GetDescription(first_error));
    else if (errno == ENOMEM)
        cause = (struct cs_otf2_cause){"out of memory"};
    return cause;
}
