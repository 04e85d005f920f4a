#include "binary/disasm/disassembly.h"

#include "base/buffer.h"
#include "base/u64_map.h"
#include "profile/builder.h"

enum { MNEMONIC_COLUMNS = 7, MAX_BYTES_PER_ROW = 15 };

struct disassembly {
    struct profile *profile;
    struct instruction_decoder *decoder;
    struct u64_map marks[CODE_MARK_KIND_COUNT]; /* by place: a symbol, or a name */
    struct u64_map listed;                      /* the places that have an instruction */
    struct u64_map sampled;                     /* places where an instruction must start; filled on first need */
    struct buffer text;
};

static uint64_t place(module_id module, uint64_t address)
{
    return hash_combine(hash_u64(module), address);
}

/* A caller's address is the last byte of its call, and any other sampled address is the first of an instruction. */
static void find_sampled_places(struct disassembly *state)
{
    const struct profile *profile = state->profile;
    AUTO_FREE bool *is_caller = memory_new_array(bool, profile->locations.count);
    vector_for_each (stack, &profile->stacks)
        is_caller[profile->stacks.items[stack->parent].location] = true;
    for (size_t id = 0; id < profile->locations.count; id++) {
        const struct location *location = &profile->locations.items[id];
        u64_map_insert(&state->sampled, place(location->module, location->address + is_caller[id]));
    }
}

/* Decoding on from a guess would invent instructions, so this runs to where one is known to start. */
static size_t unknown_size(struct disassembly *state, module_id module, uint64_t address, size_t limit)
{
    if (!state->sampled.count)
        find_sampled_places(state);
    size_t size = 1;
    while (size < limit && !u64_map_find(&state->sampled, place(module, address + size)) &&
           !u64_map_find(&state->marks[CODE_MARK_LINE], place(module, address + size)))
        size++;
    return size;
}

static void write_text(struct buffer *text, const struct decoded_instruction *decoded, struct slice bytes)
{
    text->size = 0;
    buffer_append_string(text, decoded->mnemonic ? decoded->mnemonic : "(bytes)");
    if (decoded->mnemonic && *decoded->operands) {
        buffer_append_repeated(text, ' ', 1 + MNEMONIC_COLUMNS - MIN(text->size, (size_t)MNEMONIC_COLUMNS));
        buffer_append_string(text, decoded->operands);
    }
    for (size_t at = 0; !decoded->mnemonic && at < bytes.size; at++) {
        buffer_append_char(text, ' ');
        buffer_append_hex(text, bytes.data + at, 1);
    }
}

static void disassemble_range(struct disassembly *state, const struct code *code)
{
    struct profile *profile = state->profile;
    struct slice rest = profile_slice(profile, code->bytes);
    struct instruction instruction = {.module = code->module, .function = code->function, .address = code->address};
    size_t unknown_left = 0;
    while (rest.size) {
        struct decoded_instruction decoded = {0};
        if (!unknown_left)
            decoded = instruction_decode(state->decoder, rest, instruction.address);
        if (!decoded.size) {
            if (!unknown_left)
                unknown_left = unknown_size(state, code->module, instruction.address, rest.size);
            decoded.size = (uint32_t)MIN(unknown_left, (size_t)MAX_BYTES_PER_ROW);
            unknown_left -= decoded.size;
        }
        write_text(&state->text, &decoded, slice_take(rest, decoded.size));
        const struct u64_entry *line =
            u64_map_find(&state->marks[CODE_MARK_LINE], place(code->module, instruction.address));
        const struct u64_entry *target =
            u64_map_find(&state->marks[CODE_MARK_TARGET], place(code->module, decoded.target));
        if (line)
            instruction.symbol = (symbol_id)line->value;
        instruction.size = decoded.size;
        instruction.text = profile_intern(profile, buffer_slice(&state->text));
        instruction.target = decoded.target;
        instruction.target_name = decoded.target && target ? (string_id)target->value : 0;
        vector_push(&profile->instructions, instruction);
        instruction.address += decoded.size;
        rest = slice_skip(rest, decoded.size);
    }
}

void disassemble_profile_with(struct profile *profile, struct instruction_decoder *decoder)
{
    struct disassembly state = {.profile = profile, .decoder = decoder};
    vector_for_each (mark, &profile->code_marks)
        u64_map_insert(&state.marks[mark->kind], place(mark->module, mark->address))->value =
            mark->kind == CODE_MARK_LINE ? mark->symbol : mark->name;
    vector_for_each (instruction, &profile->instructions)
        u64_map_insert(&state.listed, place(instruction->module, instruction->address))->value = 1;
    vector_for_each (code, &profile->codes)
        if (!u64_map_insert(&state.listed, place(code->module, code->address))->value++)
            disassemble_range(&state, code);
    for (size_t kind = 0; kind < CODE_MARK_KIND_COUNT; kind++)
        u64_map_deinit(&state.marks[kind]);
    u64_map_deinit(&state.listed);
    u64_map_deinit(&state.sampled);
    buffer_deinit(&state.text);
}

struct error *disassemble_profile(struct profile *profile)
{
    if (!profile->codes.count)
        return NULL;
    CLEANUP(instruction_decoder_destroy_at) struct instruction_decoder *decoder = NULL;
    TRY(instruction_decoder_create(profile_text(profile, profile->run.architecture), SYNTAX_INTEL, &decoder));
    disassemble_profile_with(profile, decoder);
    return NULL;
}
