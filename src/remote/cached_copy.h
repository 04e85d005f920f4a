/* On the host: the file that this process runs from. */
#pragma once

#include "base/error.h"

/* Fails unless its bytes are those that `name` stands for. If it has just arrived, under a temporary name, it then
 * takes that name, and the copies of other versions are removed. */
struct error *cached_copy_adopt(const char *name) MUST_CHECK;
