/* A file, a pipe or memory, as a stream of plain bytes: gzip and zstd are undone, UTF-16 becomes UTF-8, and a byte
 * order mark is dropped. Offsets and line numbers count in those plain bytes. One thread uses it at a time.
 *
 * Reads do not fail: after a fault the input looks ended, and input_take_error() tells why. The loader asks, so an
 * importer need not. The ways of reading may be mixed. A slice is valid until the next call that reads or peeks. */
#pragma once

#include "base/error.h"
#include "base/slice.h"

struct input;

/* "-" is standard input. */
struct error *input_open(const char *path, struct input **input) MUST_CHECK;

/* `bytes` must outlast the input. */
struct input *input_from_memory(const char *name, struct slice bytes);

/* A scope guard: `CLEANUP(input_destroy_at) struct input *input = NULL;`. */
void input_destroy_at(struct input **outermost);

/* For messages: the path, or "standard input". */
const char *input_name(const struct input *input);

/* The next bytes, without consuming them: `wanted` or more, and fewer only at the end. */
struct slice input_peek(struct input *input, size_t wanted);

/* Passes over bytes that have been peeked at. */
void input_consume(struct input *input, size_t size);

/* The next block for a push parser, not consumed; empty at the end. yajl and expat read a token that spans blocks from
 * its start again with each block, which takes quadratic time unless blocks grow with the token. So they do, up to
 * LIMIT_LINE_BYTES. `token_offset` is where the parser last finished one. */
struct error *input_peek_for_parser(struct input *input, uint64_t token_offset, struct slice *block) MUST_CHECK;

/* The next run of bytes, of any size but 0. False at the end. */
bool input_next_block(struct input *input, struct slice *block);

/* Copies the next `size` bytes, and returns how many there were: fewer only at the end. */
size_t input_read(struct input *input, void *out, size_t size);

/* All that is left, in one piece, valid until the input is destroyed. A plain file is mapped, not copied. */
struct error *input_read_all(struct input *input, struct slice *bytes) MUST_CHECK;

/* The next line, without its LF, CRLF or lone CR. False at the end. */
bool input_next_line(struct input *input, struct slice *line);

/* For formats that people copy from a terminal or a page: from now on, lines lose their colour codes, and no-break
 * spaces become spaces. */
void input_clean_lines(struct input *input);

/* Of the line that input_next_line() gave last, from 1. */
uint64_t input_line_number(const struct input *input);

/* Whether that line ended with the input, and not with a line end. */
bool input_line_is_open(const struct input *input);

/* How many bytes have been consumed. */
uint64_t input_offset(const struct input *input);

/* Whether compressed data stopped short of its end. */
bool input_was_cut(const struct input *input);

/* The error for a line or value that is longer than LIMIT_LINE_BYTES. */
struct error *input_too_long(void);

/* Takes `error` as the input's fault, unless it has one. Nothing more is fetched. */
void input_fail(struct input *input, struct error *error);

/* The fault that ended the input early, or NULL. The caller owns it. The message does not name the input. */
struct error *input_take_error(struct input *input);
