/* Text that does not become a profile: what `collapse` and `flamegraph` read, the kernel's symbols, and names. */
#include <sys/mman.h>

#include "base/file.h"
#include "binary/names/demangle.h"
#include "binary/symbols/kernel_symbols.h"
#include "formats/text/lines.h"
#include "fuzz/targets.h"
#include "tools/collapse/sources.h"
#include "tools/flamegraph/draw.h"

static struct error *discard_stacks(UNUSED void *context, UNUSED struct slice text)
{
    return NULL;
}

static struct error *discard_drawing(UNUSED struct slice text)
{
    return NULL;
}

/* A byte of options, then the text of perf script. --inline is left out, as it opens the files that the text names. */
void fuzz_collapse(struct slice bytes)
{
    uint8_t flags = bytes.size ? (uint8_t)bytes.data[0] : 0;
    const struct collapse_options options = {
        .pid = flags & 1,
        .tid = flags & 2,
        .kernel = flags & 4,
        .jit = flags & 8,
        .addresses = flags & 16,
        .source_lines = flags & 32,
        .event = flags & 64 ? "cycles" : NULL,
    };
    const struct load_options load = {0};
    CLEANUP(input_destroy_at) struct input *input = input_from_memory("input", slice_skip(bytes, 1));
    CLEANUP(load_warnings_deinit) struct load_warnings warnings = {0};
    CLEANUP(import_deinit) struct import import;
    import_init(&import, input, &load, &warnings);
    CLEANUP(stack_counts_deinit) struct stack_counts counts;
    stack_counts_init(&counts);
    struct collapse collapse = {&options, &counts};
    error_destroy(collapse_script(&collapse, &import) ?: stack_counts_write(&counts, discard_stacks, NULL));
    memory_free(collapse.first_event);
}

/* A byte of options, the files of --cp and --nameattr as pieces, then folded lines. */
void fuzz_flamegraph(struct slice bytes)
{
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    uint8_t flags = cursor_u8(&cursor);
    CLEANUP(palette_deinit) struct palette palette = {.name = palette_names[flags >> 5], .shading = flags >> 4 & 1};
    palette_init(&palette);
    error_destroy(palette_load(&palette, fuzz_take_piece(&cursor)));
    CLEANUP(name_attributes_deinit) struct name_attributes attributes = {0};
    error_destroy(name_attributes_parse(&attributes, fuzz_take_piece(&cursor)));

    struct slice text = cursor_slice(&cursor, cursor_remaining(&cursor));
    CLEANUP(folded_tree_deinit)
    struct folded_tree tree = {flags & 1, flags & 2, folded_is_differential(text), flags & 4};
    folded_tree_init(&tree);
    for (struct slice line; line_take(&text, &line);)
        folded_tree_add(&tree, line);
    folded_tree_finish(&tree);
    const struct flame_style style = {.title = "",
                                      .name_type = "",
                                      .font = "",
                                      .font_size_px = 12,
                                      .font_width = 0.59,
                                      .width_px = 1200,
                                      .frame_height_px = 16};
    struct flamegraph graph = {.style = style,
                               .count_name = "samples",
                               .total = tree.counts.items[0].total,
                               .factor = 1,
                               .negate = flags & 8,
                               .palette = &palette,
                               .attributes = &attributes};
    if (graph.total > 0)
        REQUIRE(!flamegraph_draw(&graph, &tree, discard_drawing));
}

void fuzz_kallsyms(struct slice bytes)
{
    CLEANUP(fd_close) int fd = memfd_create("kallsyms", MFD_CLOEXEC);
    REQUIRE(fd_write_all(fd, bytes.data, bytes.size) == 0);
    AUTO_FREE char *path = string_printf("/proc/self/fd/%d", fd);
    struct kernel_symbols *symbols = kernel_symbols_create(path);
    const uint64_t bases[] = {0xffffffff81000000, 0xffffffffc0000000, 0, UINT64_MAX - 0x3c0};
    for (size_t i = 0; i < ARRAY_COUNT(bases); i++)
        for (uint64_t offset = 0; offset < 0x400; offset += 0x40)
            REQUIRE(kernel_symbols_resolve(symbols, bases[i] + offset)->function);
    kernel_symbols_destroy(symbols);
}

void fuzz_symbol_name(struct slice bytes)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    symbol_display_name(bytes, &name);
    REQUIRE(symbol_linkage_name(bytes).size <= bytes.size);
}
