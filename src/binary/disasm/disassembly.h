/* Turns the machine code that a profile carries into text. Capstone is loaded when first needed. */
#pragma once

#include "binary/disasm/instruction_decoder.h"
#include "profile/profile.h"

/* Adds to `profile->instructions` those of each range of `profile->codes` that has none yet. A range's instructions are
 * adjacent, and in order of address. Bytes that Capstone does not know are shown as bytes. Fails, and adds nothing,
 * without Capstone or for an unknown architecture. */
struct error *disassemble_profile(struct profile *profile) MUST_CHECK;

/* The same, with the caller's decoder. */
void disassemble_profile_with(struct profile *profile, struct instruction_decoder *decoder);
