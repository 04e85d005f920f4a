/* The second half of `sear view`: serves the page that sear has written, until a signal ends it. */
#pragma once

#include "options/command.h"

extern const struct command viewer_command;
