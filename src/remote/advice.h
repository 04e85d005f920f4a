/* The host's advice, for a reader who sits here. */
#pragma once

#include "base/buffer.h"

/* Appends `advice`, with --ssh in each command of sear's, and a line that says where to run those with sudo. */
void advice_append_for_host(struct buffer *out, struct slice advice, const char *host);
