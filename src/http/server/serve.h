/* `sear server`, from its options to a signal that ends it; and its actions `migrate` and `verify`. */
#pragma once

#include "options/command.h"

command_runner server_run;
