/* The colours of every picture. There are few, so that a PNG needs one byte a pixel. */
#ifndef CS_PALETTE_H
#define CS_PALETTE_H

#include "formats/base/common.h"

enum {
    /* Greys from white to black; the edges of letters take those between. */
    CS_BACKGROUND = 0,
    CS_FAINT = 2,
    CS_GREY = 5,
    CS_MUTED = 11,
    CS_FOREGROUND = 15,

    /* Okabe and Ito's colours. Each is followed by paler tints, for the edges of lines. */
    CS_TINTS = 4,
    CS_BLUE = CS_FOREGROUND + 1,
    CS_ORANGE = CS_BLUE + CS_TINTS,
    CS_GREEN = CS_ORANGE + CS_TINTS,
    CS_RED = CS_GREEN + CS_TINTS,
    CS_SKY = CS_RED + CS_TINTS,
    CS_PURPLE = CS_SKY + CS_TINTS,
    CS_YELLOW = CS_PURPLE + CS_TINTS,
    CS_BLACK = CS_YELLOW + CS_TINTS,
    CS_HUES = 7, /* without black */

    /* The colours of heat maps, from the smallest value to the largest. */
    CS_RAMP = CS_BLACK + CS_TINTS,
    CS_RAMP_STEPS = 96,
    CS_COLOURS = CS_RAMP + CS_RAMP_STEPS,
};

static inline uint8_t cs_hue(size_t series)
{
    return (uint8_t)(CS_BLUE + series % CS_HUES * CS_TINTS);
}

/* Fills in 0xRRGGBB for each colour. */
void cs_palette(uint32_t rgb[CS_COLOURS]);

#endif
