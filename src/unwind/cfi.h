/* The call frame information of one ELF image. A function's rules are compiled when it is first asked for, and kept.
 * Addresses are ELF virtual addresses. The bytes are foreign: damage gives no rule, never a crash. Not thread-safe, but
 * several tables may share the same sections. 64-bit images only. */
#pragma once

#include "base/macros.h"

/* Absent when `size` is 0. */
struct cfi_section {
    const void *data;
    size_t size;
    uint64_t address;
};

struct cfi_sections {
    struct cfi_section eh_frame;     /* may run on past its terminator, as when only a segment's end is known */
    struct cfi_section eh_frame_hdr; /* without it, .eh_frame is indexed on first use */
    struct cfi_section debug_frame;  /* consulted for what .eh_frame lacks */
    uint64_t entry;                  /* the entry point, which is a root even where it has no rules; or 0 */
};

/* Where .eh_frame_hdr says that .eh_frame is, for an image without section headers. */
bool cfi_header_find_frames(const struct cfi_section *header, uint64_t *address);

struct cfi_table;
struct cfi_rule;
struct unwind_cpu;

/* Reads nothing yet. The sections' bytes must outlast the table. With no `cpu` it tells functions, but no rules. */
struct cfi_table *cfi_table_create(const struct cfi_sections *sections, const struct unwind_cpu *cpu);
void cfi_table_destroy(struct cfi_table *table);

/* The range of the function that holds `address`. It groups the addresses of stripped code. */
bool cfi_table_function(struct cfi_table *table, uint64_t address, uint64_t *start, uint64_t *end);

/* The rule at `address` (see unwind/rule.h), or NULL where no function covers it. Lasts as long as the table. */
const struct cfi_rule *cfi_table_rule(struct cfi_table *table, uint64_t address);
