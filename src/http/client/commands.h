/* The commands that only talk to a server. Their settings are in options/services/settings.h. */
#pragma once

#include "options/command.h"

command_runner client_upload;           /* `sear upload` */
command_runner client_manage_tokens;    /* `sear server token` */
command_runner client_manage_agents;    /* `sear agent`, but for `run` */
command_runner client_manage_schedules; /* `sear schedule` */
