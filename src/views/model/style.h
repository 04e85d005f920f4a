/* How a piece of text should look. Each front end has its own colours for these. */
#pragma once

#include <stdint.h>

enum style {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_HOT,
    STYLE_WARM,
    STYLE_LIBRARY,
    STYLE_KERNEL,
    STYLE_JIT,
    STYLE_COMMAND,
    STYLE_GOOD,
    STYLE_COUNT
};

/* Which part gives way where there is no room. */
enum text_cut { TEXT_CUT_END, TEXT_CUT_MIDDLE, TEXT_CUT_START };

/* For a share of the whole. */
static inline enum style style_for_share(int64_t part, int64_t whole)
{
    double share = whole ? (double)part / (double)whole : 0;
    return share >= 0.2 ? STYLE_HOT : share >= 0.05 ? STYLE_WARM : STYLE_PLAIN;
}
