/* What a selection leaves, as a profile of its own. */
#pragma once

#include "query/select/query.h"

/* Stands for the holder of a lock, or its stack, where the selection leaves that out. */
#define NAME_NOT_SELECTED "[not selected]"

/* A new, finished profile with the selected rows and their reshaped stacks: of every metric, unless the selection names
 * one. Addresses, lines and inlining survive, as do the run and its quality. Of the rest it has only what the selection
 * reaches, down to the strings: docs/privacy.md lists that. */
struct error *query_extract(const struct query *query, struct profile **extracted) MUST_CHECK;
