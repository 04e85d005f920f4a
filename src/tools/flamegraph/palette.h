/* The palettes of flamegraph.pl, and the file in which --cp keeps colours. Colours are 0xRRGGBB. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "base/string_table.h"

/* Followed by NULL. */
extern const char *const palette_names[];

enum shading {
    SHADING_BY_NAME,   /* a name always has the same shade */
    SHADING_BY_PREFIX, /* names that start alike have like shades */
    SHADING_RANDOM,
};

/* Set the first three, then call palette_init(). */
struct palette {
    const char *name;
    enum shading shading;
    uint64_t seed; /* for SHADING_RANDOM */

    bool remembers; /* a name keeps its first colour; palette_load() sets it */
    struct string_table names;
    u32_vector colors; /* of each name */
};

void palette_init(struct palette *palette);
void palette_deinit(struct palette *palette);

uint32_t palette_color(struct palette *palette, struct slice name);

/* From white at 0 to red at 1 and to blue at -1. */
uint32_t palette_change_color(double change);

/* `name` is yellow, blue, green, grey or #rrggbb; NULL gives the one that suits the palette. */
struct error *palette_background(const char *palette, const char *name, uint32_t *top, uint32_t *bottom) MUST_CHECK;

/* Lines of "NAME->rgb(R,G,B)". Any other is an error that gives its number. */
struct error *palette_load(struct palette *palette, struct slice text) MUST_CHECK;
void palette_save(const struct palette *palette, struct buffer *out);
