/* Unwind tables, ELF and DWARF, and the names of generated code. */
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "binary/elf/elf_image.h"
#include "binary/jit/jit_symbols.h"
#include "binary/symbols/symbolizer.h"
#include "fuzz/targets.h"
#include "unwind/walk.h"

enum { PLACES = 48, JIT_START = 0x1000, JIT_END = 0x1400 };

struct walked_code {
    struct code_region region;
    struct cfi_section bytes;
};

static const struct code_region *find_code(void *context, uint64_t address)
{
    const struct code_region *region = context;
    return address >= region->start && address < region->end ? region : NULL;
}

static bool read_code(void *context, const struct code_region *region, uint64_t address, void *bytes, size_t size)
{
    const struct walked_code *code = context;
    REQUIRE(address >= region->start && address <= region->end && size <= region->end - address);
    memcpy(bytes, (const char *)code->bytes.data + (address - region->start), size);
    return true;
}

/* Five sections, each a 32-bit address and a piece; then flags, which choose the CPU too, and the registers in DWARF's
 * order. */
void fuzz_walk(struct slice bytes)
{
    enum { EH_FRAME, EH_FRAME_HDR, DEBUG_FRAME, TEXT, STACK, COUNT };
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    struct cfi_section parts[COUNT];
    for (size_t i = 0; i < COUNT; i++) {
        uint32_t address = cursor_u32(&cursor);
        struct slice piece = fuzz_take_piece(&cursor);
        parts[i] = (struct cfi_section){fuzz_copy(piece), piece.size, address};
    }
    uint8_t flags = cursor_u8(&cursor);
    const struct unwind_cpu *cpu = flags & 4 ? &cpu_aarch64 : &cpu_x86_64;
    struct registers registers = {0};
    for (unsigned number = 0; number < cpu->register_count; number++)
        registers_set(&registers, number, cursor_u64(&cursor));

    struct cfi_table *table =
        cfi_table_create(&(struct cfi_sections){parts[EH_FRAME], parts[EH_FRAME_HDR], parts[DEBUG_FRAME]}, cpu);
    uint64_t start = parts[TEXT].address, end = start + parts[TEXT].size;
    struct walked_code code = {{start, end, .cfi = table, .generated = flags & 1, .is_go = flags & 2}, parts[TEXT]};
    struct stack_segment stack = {parts[STACK].address, parts[STACK].data, parts[STACK].size};
    native_frame_vector frames = {0};
    uint64_t step = cpu == &cpu_aarch64 ? parts[TEXT].size / PLACES / 4 * 4 + 4 : parts[TEXT].size / PLACES + 1;
    for (uint64_t address = start; address < end; address += step) {
        uint64_t first, last;
        if (cfi_table_function(table, address, &first, &last))
            REQUIRE(first <= address && address < last);
        registers_set(&registers, cpu->pc, address);
        walk_stack(&(struct code_source){cpu, UINT32_MAX, find_code, read_code, &code}, &registers,
                   (struct stack_copy){&stack, 1}, &frames);
        REQUIRE(frames.count <= WALK_MAX_FRAMES);
    }
    vector_deinit(&frames);
    cfi_table_destroy(table);
    for (size_t i = 0; i < COUNT; i++)
        memory_free((void *)parts[i].data);
}

static void name_section(struct symbolizer *symbolizer, const struct elf_section *section)
{
    enum { WRITABLE = 1, EXECUTABLE = 4 };
    address_range_vector ranges = {0};
    for (uint64_t place = 0; place < MIN(section->size, PLACES); place++) {
        uint64_t address = section->address + place * MAX(section->size / PLACES, 1);
        if (section->flags & EXECUTABLE) {
            REQUIRE(symbolizer_resolve(symbolizer, address));
            symbolizer_function_ranges(symbolizer, address, &ranges);
        } else if (section->flags & WRITABLE) {
            symbolizer_name_variable(symbolizer, address);
        }
    }
    vector_deinit(&ranges);
}

void fuzz_elf(struct slice bytes)
{
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    error_destroy(elf_image_from_memory(bytes, "input", &image));
    if (!image)
        return;
    CLEANUP(symbolizer_destroy_at) struct symbolizer *symbolizer = symbolizer_create(image, NULL, OWN_ROOT);
    const struct elf_facts *facts = elf_image_facts(image);
    for (size_t i = 0; i < MIN(facts->section_count, PLACES); i++)
        name_section(symbolizer, &facts->sections[i]);
    symbolizer_resolve(symbolizer, facts->entry);
    address_range_vector ranges = {0};
    symbolizer_find_functions(symbolizer, "main", &ranges);
    vector_deinit(&ranges);
    for (struct error *problem; (problem = symbolizer_take_problem(symbolizer));)
        error_destroy(problem);
}

/* The file grows in two steps, in a root folder of its own. */
static void follow_jit_file(const char *path, struct slice bytes)
{
    char folder[] = "/tmp/sear-fuzz-XXXXXX";
    REQUIRE(mkdtemp(folder));
    CLEANUP(fd_close) int root = open(folder, O_PATH | O_CLOEXEC);
    REQUIRE(mkdirat(root, "tmp", 0700) == 0);
    CLEANUP(fd_close) int fd = openat(root, path + 1, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    struct jit_symbols *symbols = jit_symbols_create(root, 1, getuid());
    if (jit_dump_path_matches((struct slice){path, strlen(path)}))
        error_destroy(jit_symbols_add_dump(symbols, path));
    const struct slice halves[] = {slice_take(bytes, bytes.size / 2), slice_skip(bytes, bytes.size / 2)};
    for (int64_t step = 0; step < 2; step++) {
        REQUIRE(fd_write_all(fd, halves[step].data, halves[step].size) == 0);
        error_destroy(jit_symbols_refresh(symbols, 100 * (step + 1)));
        for (uint64_t address = JIT_START; address < JIT_END; address += 24)
            jit_symbols_resolve(symbols, address, (int64_t)(address % 256));
    }
    jit_symbols_destroy(symbols);
    REQUIRE(unlinkat(root, path + 1, 0) == 0 && unlinkat(root, "tmp", AT_REMOVEDIR) == 0 && rmdir(folder) == 0);
}

void fuzz_jitdump(struct slice bytes)
{
    follow_jit_file("/tmp/jit-1.dump", bytes);
}

void fuzz_perf_map(struct slice bytes)
{
    follow_jit_file("/tmp/perf-1.map", bytes);
}
