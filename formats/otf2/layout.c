#include "formats/otf2/layout.h"

#include <errno.h>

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

static char complaint[256];

static OTF2_ErrorCode remember(CS_UNUSED void *data, CS_UNUSED const char *file,
                               CS_UNUSED uint64_t line, CS_UNUSED const char *function,
                               OTF2_ErrorCode code, CS_UNUSED const char *format,
                               CS_UNUSED va_list list)
{
    if (!complaint[0] && code > OTF2_SUCCESS)
        snprintf(complaint, sizeof complaint, "%s (from libotf2)", OTF2_Error_GetDescription(code));
    return code;
}

void cs_otf2_hush(void)
{
    OTF2_Error_RegisterCallback(remember, NULL);
    complaint[0] = '\0';
}

const char *cs_otf2_complaint(void)
{
    return complaint[0]      ? complaint
           : errno == ENOMEM ? "out of memory"
                             : "libotf2 failed without a reason";
}
