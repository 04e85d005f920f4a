#include "tools/collapse/inliner.h"

#include <libiberty/demangle.h>

#include "binary/names/demangle.h"
#include "binary/symbols/symbolizer.h"
#include "formats/import/perf_script/syntax.h"
#include "formats/text/scan.h"

/* Both are NULL if the binary cannot be read. */
struct inliner_module {
    struct elf_image *image;
    struct symbolizer *symbolizer;
};

void inliner_init(struct inliner *inliner, string_vector debug_folders, bool with_lines)
{
    *inliner = (struct inliner){PTHREAD_MUTEX_INITIALIZER, {debug_folders}, with_lines};
    string_table_init(&inliner->paths);
    vector_resize(&inliner->modules, 1);
}

void inliner_deinit(struct inliner *inliner)
{
    vector_for_each (module, &inliner->modules) {
        symbolizer_destroy(module->symbolizer);
        elf_image_release(module->image);
    }
    vector_deinit(&inliner->modules);
    string_table_deinit(&inliner->paths);
    pthread_mutex_destroy(&inliner->lock);
}

static struct inliner_module open_module(struct inliner *inliner, struct slice path)
{
    string_id id = string_table_intern(&inliner->paths, path);
    if (id == inliner->modules.count) {
        struct inliner_module module = {0};
        const char *name = string_table_get(&inliner->paths, id).data;
        struct error *error = debug_search_find_binary(&inliner->search, name, "", &module.image);
        if (!error)
            module.symbolizer = symbolizer_create(module.image, &inliner->search, OWN_ROOT);
        error_destroy(error);
        vector_push(&inliner->modules, module);
    }
    return inliner->modules.items[id];
}

/* The "+0x1f" after the frame's symbol. */
static bool find_offset(struct slice line, const struct perf_frame *frame, uint64_t *offset)
{
    if (!frame->symbol.size)
        return false;
    struct slice rest = slice_between(frame->symbol.data + frame->symbol.size, line.data + line.size);
    return text_take_prefix(&rest, "+") && text_to_address(text_take_word(&rest), offset);
}

/* perf prints a file offset, an ELF address or an address in the process, by its version and options. The offset into
 * the symbol tells which. */
static bool find_address(struct inliner_module module, struct slice line, const struct perf_frame *frame,
                         uint64_t *address)
{
    uint64_t offset = 0, candidates[] = {frame->address, frame->address};
    bool has_offset = find_offset(line, frame, &offset);
    elf_image_address_of_offset(module.image, frame->address, &candidates[0]);
    for (size_t i = 0; i < ARRAY_COUNT(candidates); i++) {
        struct address_range range;
        *address = candidates[i];
        if (symbolizer_function_at(module.symbolizer, *address, &range) &&
            (!has_offset || range.start + offset == *address))
            return true;
    }
    if (!has_offset)
        return false;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    CLEANUP(vector_deinit) address_range_vector ranges = {0};
    symbol_display_name(frame->symbol, &name);
    symbolizer_find_functions(module.symbolizer, buffer_string(&name), &ranges);
    if (ranges.count != 1 || offset > ranges.items[0].end - ranges.items[0].start)
        return false;
    *address = ranges.items[0].start + offset;
    return true;
}

static void append_call(const struct inliner *inliner, const struct named_frame *call, struct buffer *out)
{
    const char *linkage_name = call->function->linkage_name;
    char *demangled = cplus_demangle(linkage_name, DMGL_PARAMS | DMGL_ANSI | DMGL_AUTO);
    buffer_append_string(out, demangled ? demangled : linkage_name);
    free(demangled);
    if (!inliner->with_lines)
        return;
    buffer_printf(out, ":%.*s:", SLICE_ARGUMENTS(slice_basename(slice_from_string(call->file ? call->file : "??"))));
    if (call->line)
        buffer_append_u64(out, call->line);
    else
        buffer_append_char(out, '?');
}

static bool append_chain(struct inliner *inliner, struct slice line, const struct perf_frame *frame, struct buffer *out)
{
    struct inliner_module module = open_module(inliner, frame->module);
    uint64_t address;
    if (!module.symbolizer || !find_address(module, line, frame, &address))
        return false;
    CLEANUP(vector_deinit) VECTOR(const struct named_frame *) calls = {0};
    for (const struct named_frame *call = symbolizer_resolve(module.symbolizer, address); call;
         call = call->inlined_into) {
        if (!call->function->linkage_name)
            return false;
        vector_push(&calls, call);
    }
    while (calls.count) {
        append_call(inliner, vector_pop(&calls), out);
        if (calls.count)
            buffer_append_char(out, ';');
    }
    return true;
}

bool inliner_append(struct inliner *inliner, struct slice line, struct buffer *out)
{
    struct perf_frame frame;
    perf_frame_parse(line, &frame);
    if (!frame.module.size || frame.module.data[0] == '[' || slice_ends_with(frame.module, ".map"))
        return false;
    pthread_mutex_lock(&inliner->lock);
    bool found = append_chain(inliner, line, &frame, out);
    pthread_mutex_unlock(&inliner->lock);
    return found;
}
