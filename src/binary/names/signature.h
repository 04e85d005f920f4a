/* Cutting a demangled signature down to the function's name. */
#pragma once

#include "base/buffer.h"

/* Appends `signature` without return type, parameter lists, qualifiers and ABI tags. Text that does not read as a
 * signature is appended whole. */
void signature_append_name(struct slice signature, struct buffer *out);

static inline bool is_identifier_char(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' || c == '$';
}
