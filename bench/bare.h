/* What the bare libotf2 programs share. */
#ifndef CS_BARE_H
#define CS_BARE_H

#include "formats/base/array.h"

#include <otf2/otf2.h>

static CS_ARRAY(uint64_t) locations;

static inline OTF2_CallbackCode on_location(CS_UNUSED void *data, uint64_t id,
                                            CS_UNUSED uint32_t name,
                                            CS_UNUSED OTF2_LocationType type,
                                            CS_UNUSED uint64_t events, CS_UNUSED uint32_t group)
{
    return CS_PUSH(locations, id) ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

/* Reads the global definitions, and fills `locations`. */
static inline void list_locations(OTF2_Reader *reader)
{
    uint64_t count;
    OTF2_GlobalDefReader *global = OTF2_Reader_GetGlobalDefReader(reader);
    OTF2_GlobalDefReaderCallbacks *on = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(on, on_location);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, global, on, NULL);
    OTF2_GlobalDefReaderCallbacks_Delete(on);
    OTF2_Reader_ReadAllGlobalDefinitions(reader, global, &count);
}

#endif
