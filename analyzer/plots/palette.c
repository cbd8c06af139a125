#include "analyzer/plots/palette.h"

static uint32_t blend(uint32_t from, uint32_t to, unsigned part, unsigned whole)
{
    uint32_t rgb = 0;
    for (unsigned shift = 0; shift < 24; shift += 8)
        rgb |= ((from >> shift & 255) * (whole - part) + (to >> shift & 255) * part) / whole
               << shift;
    return rgb;
}

void cs_palette(uint32_t rgb[CS_COLOURS])
{
    static const uint32_t hues[] = {0x0072b2, 0xe69f00, 0x009e73, 0xd55e00,
                                    0x56b4e9, 0xcc79a7, 0xf0e442, 0x000000};
    static const uint32_t stops[] = {
#include "analyzer/base/viridis.def"
    };
    const uint32_t white = 0xffffff;
    for (unsigned i = 0; i <= CS_FOREGROUND; i++)
        rgb[i] = blend(white, 0, i, CS_FOREGROUND);
    for (unsigned i = 0; i < CS_RAMP - CS_BLUE; i++)
        rgb[CS_BLUE + i] = blend(hues[i / CS_TINTS], white, i % CS_TINTS, CS_TINTS);
    for (unsigned i = 0, last = CS_RAMP_STEPS - 1, gaps = CS_COUNT(stops) - 1; i <= last; i++) {
        const unsigned stop = CS_MIN(i * gaps / last, gaps - 1);
        rgb[CS_RAMP + i] = blend(stops[stop], stops[stop + 1], i * gaps - stop * last, last);
    }
}
