/* The x86 instructions that a decoder has met. Compiled code repeats itself, and a lookup takes far less time
 * than Capstone does. */
#pragma once

#include "base/string_table.h"
#include "binary/disasm/instruction_decoder.h"

/* Opcodes of one byte, and then those that follow 0x0f. */
enum { OPCODE_COUNT = 512, START_COUNT = 4096 };

struct known_instructions {
    struct string_table encodings;
    VECTOR(struct decoded_instruction) by_encoding; /* by the id of its bytes */
    uint16_t sizes[START_COUNT];                    /* by how encodings start: a bit for each size */
    const char *branch_mnemonics[OPCODE_COUNT];
    char target_text[sizeof "0x7fffffff"];
    struct arena texts;
};

void known_instructions_init(struct known_instructions *known);
void known_instructions_deinit(struct known_instructions *known);

/* False if the first instruction of `code` is new. The texts last until the next call. */
bool known_instructions_find(struct known_instructions *known, struct slice code, uint64_t address,
                             struct decoded_instruction *decoded);

/* `decoded` is the first instruction of `code`, and has a mnemonic. */
void known_instructions_add(struct known_instructions *known, struct slice code, struct decoded_instruction decoded);
