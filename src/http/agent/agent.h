/* `sear agent run`. One thread polls, starts runs and uploads. Each run is a `sear record` of its own, so whatever a
 * recording needs goes back to the system when it ends. */
#pragma once

#include "options/command.h"

command_runner agent_run;
