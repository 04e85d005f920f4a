/* Files into a tree of folded lines. */
#pragma once

#include "formats/load.h"
#include "tools/flamegraph/tree.h"

/* Adds a file of folded lines, or a profile in any other format. For the latter it replaces `*unit`, which the caller
 * frees, with the name of what is counted. */
struct error *folded_tree_read(struct folded_tree *tree, const char *path, struct load_warnings *warnings, char **unit)
    MUST_CHECK;
