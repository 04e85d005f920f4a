/* An ELF file, mapped or copied into memory: 64-bit and little-endian, for any CPU.
 *
 * An image is counted by reference and never changes, so any thread may use it. The bytes that it hands out are
 * foreign, and last as long as it does. Addresses are ELF virtual addresses. A file that is cut short while mapped
 * reads as zeros and does not kill us: see elf_image_changed(). */
#pragma once

#include "base/error.h"
#include "base/slice.h"
#include "unwind/cfi.h"

struct elf_image;

/* Opening reads only the headers. `path` is for messages and for finding debug files. `fd` stays the caller's, and may
 * be closed at once. Damage gives ERROR_BAD_INPUT with the offset; a 32-bit or big-endian file, ERROR_UNSUPPORTED. */
struct error *elf_image_open_fd(int fd, const char *path, struct elf_image **image) MUST_CHECK;
struct error *elf_image_open(const char *path, struct elf_image **image) MUST_CHECK;

/* Copies `bytes`. For the vDSO. */
struct error *elf_image_from_memory(struct slice bytes, const char *path, struct elf_image **image) MUST_CHECK;

/* The vDSO of this process, which all 64-bit processes on this kernel share. Its path is "[vdso]". */
struct error *elf_image_open_vdso(struct elf_image **image) MUST_CHECK;

struct elf_image *elf_image_retain(struct elf_image *image);
void elf_image_release(struct elf_image *image); /* accepts NULL */
void elf_image_release_at(struct elf_image **image);

struct elf_segment {
    uint32_t type, flags; /* PT_ and PF_ */
    uint64_t offset, address, file_size, memory_size;
};

struct elf_section {
    const char *name;
    uint32_t type, link; /* SHT_, and a section's index */
    uint64_t flags, address, offset, size, entry_size;
    struct slice bytes; /* as stored, so perhaps compressed; empty for SHT_NOBITS */
};

struct elf_facts {
    const char *path;
    const char *build_id;    /* in lower-case hex; "" if there is none */
    const char *interpreter; /* NULL for a static program, and for most libraries */
    uint16_t type, machine;  /* ET_ and EM_ */
    uint64_t entry;
    int64_t modified_unix_ns; /* 0 for an image from memory */
    uint32_t owner, group;    /* likewise */
    struct slice bytes;       /* the whole file */
    const struct elf_segment *segments;
    const struct elf_section *sections;
    size_t segment_count, section_count;
    const char *damage; /* why the sections could not be read, with the offset; or NULL. The segments still serve */
};

const struct elf_facts *elf_image_facts(const struct elf_image *image);

/* Whether the file has been overwritten in place since it was opened, so that its bytes are now another's. Deleting or
 * replacing it, as linkers do, changes nothing. */
bool elf_image_changed(const struct elf_image *image);

/* For a reader that roams a large file, now and then: takes its pages out of our resident memory if they have mounted
 * up. They can still be read. */
void elf_image_limit_pages(const struct elf_image *image);

/* The address at which a byte of the file is loaded. For the start of a mapping, which is rounded down to a page, use
 * elf_image_load_bias(). */
bool elf_image_address_of_offset(const struct elf_image *image, uint64_t offset, uint64_t *address);
bool elf_image_offset_of_address(const struct elf_image *image, uint64_t address, uint64_t *offset);

/* For an executable mapping of `size` bytes at `start`, from file `offset`: what to subtract from an address in the
 * process to get the ELF address. False if the mapping holds no segment of this file. */
bool elf_image_load_bias(const struct elf_image *image, uint64_t start, uint64_t size, uint64_t offset, uint64_t *bias);

/* The bytes loaded from `address` to the end of its segment; empty if the file has none there. */
struct slice elf_image_bytes_at(const struct elf_image *image, uint64_t address);

/* The first section of this name that has bytes in the file, or NULL. */
const struct elf_section *elf_image_find_section(const struct elf_image *image, const char *name);

bool elf_image_is_go(const struct elf_image *image);

/* The content of a section, decompressed on first use and then kept; empty if it is missing. ".debug_X" also finds
 * ".zdebug_X". */
struct error *elf_image_read_section(struct elf_image *image, const char *name, struct slice *content) MUST_CHECK;

/* All but .debug_frame, which may be compressed. Without section headers they come from PT_GNU_EH_FRAME, and `eh_frame`
 * then runs to the end of its segment. */
struct cfi_sections elf_image_unwind_tables(const struct elf_image *image);

/* A table of all of them, as cfi_table_create() makes. There is one even on an error, which is about .debug_frame. */
struct error *elf_image_create_cfi(struct elf_image *image, const struct unwind_cpu *cpu, struct cfi_table **table)
    MUST_CHECK;

/* `notes` is the content of a note section or segment. */
bool elf_notes_find_build_id(struct slice notes, struct slice *id);

/* The text at `offset` in a table of NUL-terminated strings; empty if it is out of bounds. */
static inline struct slice elf_string_at(struct slice table, uint64_t offset)
{
    if (offset >= table.size)
        return SLICE("");
    return (struct slice){table.data + offset, strnlen(table.data + offset, table.size - offset)};
}
