/* Words in lines that other tools wrote, and that people may have saved again. */
#pragma once

#include "base/buffer.h"
#include "base/decimal.h"
#include "formats/text/lines.h"

static inline bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* One or more digits, and nothing else. */
bool text_is_digits(struct slice text);

/* Whether `word` occurs in it, in any ASCII case. */
bool text_has_word(struct slice text, const char *word);

/* Whether it is, or starts with, one of `list`, which ends with NULL. */
bool text_is_any(struct slice text, const char *const *list);
bool text_starts_with_any(struct slice text, const char *const *list);

/* How many spaces and tabs it begins with. */
size_t text_indent(struct slice text);

/* Take the first or the last run of characters that are not blank. Empty when there is none. */
struct slice text_take_word(struct slice *rest);
struct slice text_take_last_word(struct slice *rest);

/* Remove the prefix or suffix, if it is there. */
bool text_take_prefix(struct slice *text, const char *prefix);
bool text_take_suffix(struct slice *text, const char *suffix);

/* Splits `text` around the first or last `separator`. Without one, nothing is written. Either part may be NULL. */
bool text_cut(struct slice text, const char *separator, struct slice *before, struct slice *after);
bool text_cut_last(struct slice text, const char *separator, struct slice *before, struct slice *after);

/* Removes a balanced "(...)" from the end of `text`, and gives what was inside. */
bool text_take_last_group(struct slice *text, struct slice *inside);

/* Takes the id from the end of "NAME (123)", or of "NAME (PID: 123)". */
bool text_take_pid(struct slice *text, uint32_t *pid);

/* Whether it is a line that a terminal or an editor of excerpts adds: empty, "^C" or "[...]". */
bool text_is_filler(struct slice line);

/* `text` without colour codes, and with spaces for no-break spaces. If that changes it, the result is in `storage`. */
struct slice text_clean_pasted(struct slice text, struct buffer *storage);

/* `symbol` without a final "+0x1f" or "+31". */
struct slice text_without_offset(struct slice symbol);

/* "0x" and hex digits. */
bool text_to_address(struct slice text, uint64_t *address);

bool text_to_u32(struct slice text, uint32_t *value);

/* "FILE:LINE". For other text, nothing is written. */
bool text_to_place(struct slice text, struct slice *file, uint32_t *line);
