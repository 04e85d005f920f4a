/* Copies a function's machine code from its binary into a profile, with the marks that give each instruction its line
 * and each call its callee. */
#pragma once

#include "binary/disasm/instruction_decoder.h"
#include "binary/symbols/symbolizer.h"

/* A module's binary, and a symbolizer on it. Both are borrowed. */
struct module_binary {
    struct elf_image *image;
    struct symbolizer *symbolizer;
};

/* Finds the binary of a module. False if there is none. */
struct binary_finder {
    bool (*find)(void *context, module_id module, struct module_binary *binary);
    void *context;
};

struct code_extraction {
    struct profile *profile;
    struct instruction_decoder *decoder; /* without one, callees are not marked */
    struct u64_map marked_targets;
};

void code_extraction_deinit(struct code_extraction *extraction);

/* Whether the profile carries the code at this address. */
bool code_is_embedded(const struct profile *profile, module_id module, uint64_t address);

/* Adds each piece of `function`, which owns the code at `address`, unless the profile has it already. If the pieces
 * exceed `limit` bytes together, nothing is added. Returns about how many bytes the profile grew by. */
size_t code_extract(struct code_extraction *extraction, struct module_binary binary, module_id module,
                    function_id function, uint64_t address, size_t limit);
