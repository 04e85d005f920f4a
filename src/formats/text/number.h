/* Numbers with the thousands separators and decimal mark of any locale. */
#pragma once

#include "base/decimal.h"

/* A number as people write it: "1234.5", "1,234.5", "1.234,5", "1 234,5", "1'234". Only a single mark before three
 * digits, as in "1,234", can be read two ways; it is the decimal mark if it is `decimal_mark`. */
bool text_to_number(struct slice text, char decimal_mark, struct decimal *value);

/* The decimal mark that this number shows beyond doubt, or 0. */
char text_decimal_mark(struct slice number);

/* The same as text_to_number(), for a count: whole, and not negative. */
bool text_to_count(struct slice text, int64_t *count);
