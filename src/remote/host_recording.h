/* On the host: the recording itself, in the relay's child. */
#pragma once

#include "record/core/options.h"
#include "remote/relay.h"

/* Records as `asked`, but into the pipes: what names a file is for the other end. Returns the exit status. */
int host_record(const struct record_options *asked, const struct relay_pipes *pipes);
