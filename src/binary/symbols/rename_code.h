/* Keeping the machine code that a profile carries in step with new names. */
#pragma once

#include "binary/symbols/symbolizer.h"

/* Gives the code, marks and instructions of the interner's module their functions, lines and callees anew. */
void rename_embedded_code(struct symbolizer *symbolizer, struct frame_interner *interner);
