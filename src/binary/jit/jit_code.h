/* The pieces of code that a JIT has made, over time: what jit_symbols.c reads from perf maps, and jit_dump.c from
 * dumps. */
#pragma once

#include "base/cursor.h"
#include "binary/names/name_store.h"

struct jit_line {
    uint64_t offset; /* in the code */
    const char *file;
    uint32_t line;
};

struct jit_piece {
    uint64_t start, size;
    int64_t since_ns;
    const char *name;
    const struct named_function *function; /* made on first use */
    uint32_t first_line, line_count;
    bool is_timed; /* else `since_ns` is only the earliest that it can be */
};

struct jit_link {
    uint32_t piece, next;
};

struct jit_code {
    struct name_store store;
    VECTOR(struct jit_piece) pieces;
    VECTOR(struct jit_line) lines;

    /* Each block of addresses has a list of the pieces that touch it, newest first. Numbers count from 1. */
    struct u64_map blocks;
    VECTOR(struct jit_link) links;
    struct u64_map functions; /* by name */
};

void jit_code_init(struct jit_code *code);
void jit_code_deinit(struct jit_code *code);

/* Ignores a piece that is empty, nameless or absurdly large. */
void jit_code_add(struct jit_code *code, struct jit_piece piece);

/* NULL if no piece ever held `address` by that time. Valid until the next is added. */
struct jit_piece *jit_code_find(struct jit_code *code, uint64_t address, int64_t time_ns);

const struct named_frame *jit_code_frame(struct jit_code *code, struct jit_piece *piece, uint64_t address);

/* All zeros is a dump of which nothing has been read. */
struct jit_dump {
    bool has_header, has_own_clock;
    uint64_t lines_address; /* of the code that the latest lines are for */
    uint32_t first_line, line_count;
};

/* Reads the whole records at the cursor, and leaves it at the first that is not yet whole. False on damage. `since_ns`
 * dates the records of a dump whose times are not CLOCK_MONOTONIC. */
bool jit_dump_read(struct jit_dump *dump, struct cursor *cursor, struct jit_code *code, int64_t since_ns);
