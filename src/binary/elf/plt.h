/* The stubs through which a binary calls other modules, on x86-64 and AArch64. They have no symbols. */
#pragma once

#include "binary/elf/elf_image.h"

struct plt_stub {
    uint64_t start, end;
    struct slice name; /* of its target; empty where `resolver` is set */
    uint64_t resolver; /* the address of the indirect function that picks its target, or 0 */
};

/* False unless `address` is in a stub whose target is known. */
bool plt_find_stub(const struct elf_image *image, uint64_t address, struct plt_stub *stub);
