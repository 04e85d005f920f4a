#include "embed/code_extraction.h"

#include "base/buffer.h"
#include "profile/builder.h"
#include "query/names/short_name.h"

enum { BYTES_PER_ENTRY = 6 };

struct piece_marker {
    struct code_extraction *extraction;
    struct symbolizer *symbolizer;
    struct frame_interner interner;
    const address_range_vector *ranges; /* of the whole function */
    size_t name_bytes;
};

void code_extraction_deinit(struct code_extraction *extraction)
{
    u64_map_deinit(&extraction->marked_targets);
}

bool code_is_embedded(const struct profile *profile, module_id module, uint64_t address)
{
    vector_for_each (code, &profile->codes)
        if (code->module == module && address - code->address < profile_slice(profile, code->bytes).size)
            return true;
    return false;
}

/* The names of C++'s inlined templates would outweigh the code, and one that was never sampled has no annotation. */
static const struct named_frame *without_unknown_calls(struct profile *profile, const struct named_frame *frame)
{
    const struct named_frame *kept = frame;
    for (; frame->inlined_into; frame = frame->inlined_into) {
        string_id id;
        if (!string_table_find(&profile->strings, slice_from_string(frame->function->linkage_name), &id))
            kept = frame->inlined_into;
    }
    return kept;
}

static void mark_target(struct piece_marker *marker, uint64_t target)
{
    vector_for_each (range, marker->ranges)
        if (target >= range->start && target < range->end)
            return;
    struct code_extraction *extraction = marker->extraction;
    module_id module = marker->interner.module;
    if (u64_map_insert(&extraction->marked_targets, hash_combine(hash_u64(module), target))->value++)
        return;
    struct address_range range;
    const struct named_function *callee = symbolizer_function_at(marker->symbolizer, target, &range);
    if (!callee || !callee->name)
        return;
    CLEANUP(buffer_deinit) struct buffer name = {0};
    short_name_append(&name, slice_from_string(callee->name));
    if (target != range.start)
        buffer_printf(&name, "+0x%llx", (unsigned long long)(target - range.start));
    marker->name_bytes += name.size;
    vector_push(&extraction->profile->code_marks,
                (struct code_mark){.module = module,
                                   .kind = CODE_MARK_TARGET,
                                   .address = target,
                                   .name = profile_intern(extraction->profile, buffer_slice(&name))});
}

static void mark_piece(struct piece_marker *marker, uint64_t address, struct slice code)
{
    struct code_extraction *extraction = marker->extraction;
    struct profile *profile = extraction->profile;
    bool has_lines = symbolizer_sources(marker->symbolizer).dwarf_path != NULL;
    const struct named_frame *previous_frame = NULL;
    symbol_id previous_symbol = 0;
    while (code.size) {
        struct decoded_instruction decoded = {0};
        if (extraction->decoder)
            decoded = instruction_decode(extraction->decoder, code, address);
        if (decoded.target)
            mark_target(marker, decoded.target);
        const struct named_frame *frame = has_lines ? symbolizer_resolve(marker->symbolizer, address) : NULL;
        if (frame != previous_frame) {
            symbol_id symbol = frame_interner_add(&marker->interner, without_unknown_calls(profile, frame));
            if (symbol != previous_symbol)
                vector_push(&profile->code_marks, (struct code_mark){.module = marker->interner.module,
                                                                     .kind = CODE_MARK_LINE,
                                                                     .address = address,
                                                                     .symbol = symbol});
            previous_frame = frame;
            previous_symbol = symbol;
        }
        size_t step = decoded.size ? decoded.size : 1;
        address += step;
        code = slice_skip(code, step);
    }
}

size_t code_extract(struct code_extraction *extraction, struct module_binary binary, module_id module,
                    function_id function, uint64_t address, size_t limit)
{
    struct profile *profile = extraction->profile;
    CLEANUP(vector_deinit) address_range_vector ranges = {0};
    symbolizer_function_ranges(binary.symbolizer, address, &ranges);
    uint64_t size = 0;
    vector_for_each (range, &ranges)
        size += MIN(range->end - range->start, (uint64_t)limit + 1);
    if (size > limit || elf_image_changed(binary.image))
        return 0;

    struct piece_marker marker = {extraction, binary.symbolizer, {.profile = profile, .module = module}, &ranges};
    size_t code_bytes = 0, entries_before = profile->code_marks.count + profile->symbols.count;
    vector_for_each (range, &ranges) {
        struct slice code = slice_take(elf_image_bytes_at(binary.image, range->start), range->end - range->start);
        if (!code.size || code_is_embedded(profile, module, range->start))
            continue;
        vector_push(&profile->codes, (struct code){module, function, range->start, profile_intern(profile, code)});
        mark_piece(&marker, range->start, code);
        code_bytes += code.size;
    }
    frame_interner_deinit(&marker.interner);
    size_t entries = profile->code_marks.count + profile->symbols.count - entries_before;
    return code_bytes + marker.name_bytes + entries * BYTES_PER_ENTRY;
}
