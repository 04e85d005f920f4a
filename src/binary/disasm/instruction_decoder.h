/* Decodes machine code one instruction at a time, with Capstone. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

enum assembly_syntax {
    SYNTAX_INTEL,
    SYNTAX_ATT,
    SYNTAX_NONE, /* for sizes and targets alone, which on x86 is many times faster */
};

struct decoded_instruction {
    uint32_t size;        /* 0 if not even that is known */
    const char *mnemonic; /* NULL for an unknown instruction; lasts until the next call, as `operands` does */
    const char *operands;
    uint64_t target; /* of a direct call or jump, or 0 */
};

struct instruction_decoder;

/* `architecture` is as uname gives it; "" is this machine's. `syntax` matters only for x86. */
struct error *instruction_decoder_create(const char *architecture, enum assembly_syntax syntax,
                                         struct instruction_decoder **decoder) MUST_CHECK;
void instruction_decoder_destroy(struct instruction_decoder *decoder); /* accepts NULL */
void instruction_decoder_destroy_at(struct instruction_decoder **decoder);

/* The first instruction of `code`, which lies at `address`. */
struct decoded_instruction instruction_decode(struct instruction_decoder *decoder, struct slice code, uint64_t address);
