#include "cli/selection_options.h"

static struct error *store(const struct option_spec *option, const char *value, void *selection)
{
    return selection_set(selection, option->name, value);
}

void selection_options_release(void *selection)
{
    selection_deinit(selection);
}

const struct option_spec selection_options[] = {
    {"metric", 0, "NAME", "what to measure: cpu, wait, wall, or another metric of the profile", store},
    {"thread", 0, "GLOB", "only threads with this name or id", store},
    {"process", 0, "GLOB", "only processes with this name or id", store},
    {"module", 0, "GLOB", "only samples with a frame in this program or library", store},
    {"time", 0, "FROM-TO", "only this time from the start, such as 1.5s-4s; either end is optional", store},
    {"where", 0, "LABEL=VALUE", "only samples with this label, such as wait=lock", store},
    {"zone", 0, "NAME", "only the time within this zone, or traced call; [frame] is the frames", store},
    {"slower-than", 0, "D|pNN", "only that zone's instances longer than this, such as 5ms or p99", store},
    {"no-inline", 0, NULL, "count inlined functions in their callers", store},
    {"merge-templates", 0, NULL, "count all instances of a template as one function", store},
    {"merge-threads", 0, NULL, "do not keep the stacks of threads apart", store},
    {"hide-library", 0, NULL, "count system libraries, headers and the kernel in your code that calls them", store},
    {"focus-subtree", 0, "F", "keep F and what it calls. F is a name, a /REGEX/ or a call path A;B;F", store},
    {"focus-call", 0, "F", "keep the stacks that hold F", store},
    {"exclude-subtree", 0, "F", "drop the stacks that hold F", store},
    {"exclude-call", 0, "F", "take F out of the stacks, and count it in its caller", store},
    {"collapse-recursion", 0, NULL, "fold recursive calls into the outermost", store},
    {"invert", 0, NULL, "turn stacks bottom-up, from the running function to its callers", store},
    {0},
};
