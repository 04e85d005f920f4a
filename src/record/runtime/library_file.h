/* Where the libraries that sear preloads come from: files that are installed with it, or in the portable file itself.
 */
#pragma once

#include "base/error.h"

/* Gives either a path that LD_PRELOAD can hold, which the caller frees, or else NULL and a descriptor of the library.
 */
struct error *library_file_find(const char *name, char **path, int *fd) MUST_CHECK;
