/* The code of this process, for the unwinder. Each lane has its own, so that a walk takes no lock. */
#pragma once

#include "unwind/walk.h"

/* All zeros is empty. */
struct heap_modules {
    VECTOR(struct code_region *) regions;
};

struct code_source modules_source(struct heap_modules *modules);

void modules_clear(struct heap_modules *modules);
