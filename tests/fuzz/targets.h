/* The fuzz targets. Each hands foreign bytes to one parser, and uses what comes out as sear would. A fault is a crash,
 * a sanitizer's report or a failed REQUIRE. seeds.py writes inputs in the layouts that the targets take. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "profile/profile.h"

#define REQUIRE(condition)                                                                                             \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: false: %s\n", __FILE__, __LINE__, #condition), abort()))

/* The name of each target in turn, then NULL. */
const char *fuzz_target_name(size_t index);

/* Aborts if there is no such target. */
void fuzz_target_run(const char *name, struct slice bytes);

/* A 16-bit size and that many bytes, or as many as are left. */
struct slice fuzz_take_piece(struct cursor *cursor);

/* A copy with no byte to spare, so that a sanitizer sees any read past its end. The caller frees it. */
void *fuzz_copy(struct slice bytes);

/* Checks a finished profile's rows, and writes its summary and folded stacks. */
void fuzz_use_profile(const struct profile *profile);

/* From a file's header, then each chunk as its type and a piece. They get the frames and checksums that they need. */
void fuzz_frame_chunks(struct slice bytes, struct buffer *file);

/* `format` is NULL to recognise it. */
void fuzz_import(const char *format, struct slice bytes);

void fuzz_detect(struct slice bytes);
void fuzz_chunks(struct slice bytes);
void fuzz_walk(struct slice bytes);
void fuzz_elf(struct slice bytes);
void fuzz_jitdump(struct slice bytes);
void fuzz_perf_map(struct slice bytes);
void fuzz_timer_ring(struct slice bytes);
void fuzz_heap_ring(struct slice bytes);
void fuzz_zone_ring(struct slice bytes);
void fuzz_jsonc(struct slice bytes);
void fuzz_collapse(struct slice bytes);
void fuzz_flamegraph(struct slice bytes);
void fuzz_kallsyms(struct slice bytes);
void fuzz_symbol_name(struct slice bytes);
void fuzz_ssh_link(struct slice bytes);
void fuzz_ssh_mirror(struct slice bytes);
