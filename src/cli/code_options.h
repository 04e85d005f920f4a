/* Where annotation finds code and source: a group over one `struct code_loading_options`. */
#pragma once

#include "embed/code_loading.h"
#include "options/options.h"

/* --source-map and --syntax. The folders to search are those of --debug-dir, which the command copies in. */
extern const struct option_spec code_options[];
