#include "binary/symbols/rename_code.h"

#include "profile/builder.h"

static function_id owner_at(struct symbolizer *symbolizer, struct frame_interner *interner, uint64_t address)
{
    symbol_id symbol = frame_interner_add(interner, named_frame_outermost(symbolizer_resolve(symbolizer, address)));
    return interner->profile->symbols.items[symbol].function;
}

static void rename_target(struct symbolizer *symbolizer, struct profile *profile, uint64_t address, string_id *name)
{
    struct address_range range;
    const struct named_function *target = symbolizer_function_at(symbolizer, address, &range);
    if (target && target->name && range.start == address)
        *name = profile_intern_string(profile, target->name);
}

static void mark_lines(struct symbolizer *symbolizer, struct frame_interner *interner, const struct code *code)
{
    struct profile *profile = interner->profile;
    const struct named_frame *previous = NULL;
    for (size_t offset = 0; offset < profile_slice(profile, code->bytes).size; offset++) {
        const struct named_frame *frame = symbolizer_resolve(symbolizer, code->address + offset);
        if (frame != previous)
            vector_push(&profile->code_marks, (struct code_mark){code->module, CODE_MARK_LINE, code->address + offset,
                                                                 frame_interner_add(interner, frame)});
        previous = frame;
    }
}

static bool is_named(struct symbolizer *symbolizer, uint64_t address)
{
    return symbolizer_resolve(symbolizer, address)->function->name;
}

/* Removes the line marks within code that is about to get new ones. */
static void drop_line_marks(struct symbolizer *symbolizer, struct profile *profile, module_id module)
{
    size_t kept = 0;
    vector_for_each (mark, &profile->code_marks)
        if (mark->module != module || mark->kind != CODE_MARK_LINE || !is_named(symbolizer, mark->address))
            profile->code_marks.items[kept++] = *mark;
    profile->code_marks.count = kept;
}

void rename_embedded_code(struct symbolizer *symbolizer, struct frame_interner *interner)
{
    struct profile *profile = interner->profile;
    module_id module = interner->module;
    drop_line_marks(symbolizer, profile, module);
    vector_for_each (mark, &profile->code_marks)
        if (mark->module == module && mark->kind == CODE_MARK_TARGET)
            rename_target(symbolizer, profile, mark->address, &mark->name);
    vector_for_each (code, &profile->codes) {
        if (code->module != module || !is_named(symbolizer, code->address))
            continue;
        code->function = owner_at(symbolizer, interner, code->address);
        mark_lines(symbolizer, interner, code);
    }
    vector_for_each (instruction, &profile->instructions) {
        if (instruction->module != module || !is_named(symbolizer, instruction->address))
            continue;
        instruction->function = owner_at(symbolizer, interner, instruction->address);
        instruction->symbol = frame_interner_add(interner, symbolizer_resolve(symbolizer, instruction->address));
        if (instruction->target_name)
            rename_target(symbolizer, profile, instruction->target, &instruction->target_name);
    }
}
