/* The compression that ELF files use. */
#pragma once

#include "base/buffer.h"
#include "binary/elf/elf_image.h"

bool elf_section_is_compressed(const struct elf_section *section);

/* zlib or zstd. The caller frees `content->data`. */
struct error *elf_section_decompress(const struct elf_section *section, struct slice *content) MUST_CHECK;

/* xz, as in the .gnu_debugdata of MiniDebugInfo. */
struct error *elf_section_decompress_xz(const struct elf_section *section, struct buffer *content) MUST_CHECK;
