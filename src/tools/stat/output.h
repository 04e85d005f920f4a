/* A measurement as text and as JSON. `title` is the command or the processes, as foreign text. */
#pragma once

#include "base/buffer.h"
#include "tools/stat/measurement.h"

/* `width` is the terminal's, or 0. */
void measurement_write_text(const struct measurement *measurement, const char *title, unsigned width,
                            struct buffer *out);

/* One object and a newline. */
void measurement_write_json(const struct measurement *measurement, const char *title, struct buffer *out);
