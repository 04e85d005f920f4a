/* A tree of folded lines as flamegraph.pl lays it out: by name from left to right, or in the order of the input. */
#pragma once

#include "tools/flamegraph/name_attributes.h"
#include "tools/flamegraph/palette.h"
#include "tools/flamegraph/tree.h"

struct flamegraph {
    struct flame_style style;
    const char *count_name;
    double narrowest; /* frames with a lesser share of the width are left out */
    double total;     /* the count that fills the width: the tree's, or more */
    double factor;    /* multiplies the counts shown */
    bool negate;      /* swaps the colours of a differential graph */
    struct palette *palette;
    struct name_attributes *attributes;
};

/* Hands the SVG to `write` in pieces, and stops at its first error. */
struct error *flamegraph_draw(const struct flamegraph *graph, const struct folded_tree *tree,
                              struct error *(*write)(struct slice text)) MUST_CHECK;
