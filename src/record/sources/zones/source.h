/* Records what a command and its children write through libsear, beside any engine. */
#pragma once

#include "record/core/source.h"

extern const struct source_type zones_source;
