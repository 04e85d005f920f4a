#include "record/sources/trace/exits.h"

#include "binary/disasm/instruction_decoder.h"
#include "binary/elf/plt.h"
#include "unwind/cpu.h"

/* Past this many pieces of code, a jump to another counts as an exit. */
enum { MAX_PIECES = 16 };

#if defined(__aarch64__)
static const char call_verb[] = "bl", jump_verb[] = "b", indirect_jump_verb[] = "br", stack_pointer[] = "sp";
#else
static const char call_verb[] = "call", jump_verb[] = "jmp", indirect_jump_verb[] = "jmp", stack_pointer[] = "rsp";
#endif

struct exploration {
    const struct traced_function *function;
    struct instruction_decoder *decoder;
    address_range_vector pieces;
    struct function_exits *exits;
};

static void exploration_deinit(struct exploration *work)
{
    instruction_decoder_destroy(work->decoder);
    vector_deinit(&work->pieces);
}

/* Whether the target is now among the pieces. */
static bool follow_jump(struct exploration *work, uint64_t target)
{
    vector_for_each (piece, &work->pieces)
        if (target >= piece->start && target < piece->end)
            return true;
    const struct traced_binary *binary = work->function->binary;
    struct address_range range;
    struct plt_stub stub;
    if (work->pieces.count >= work->function->entries.count + MAX_PIECES ||
        plt_find_stub(binary->image, target, &stub) || !symbolizer_function_at(binary->symbolizer, target, &range))
        return false;
    vector_push(&work->pieces, range);
    return true;
}

/* A switch jumps through a table of addresses, or adds an offset from one. Where this errs, the stack pointer mostly
 * tells: an exit counts only if the function's frame is gone. */
static bool is_switch(const struct decoded_instruction *jump, bool follows_addition)
{
    return follows_addition || strstr(jump->mnemonic, "notrack") || strstr(jump->operands, "*8");
}

static struct error *explore(struct exploration *work, struct address_range piece)
{
    enum { ADDITION_REACH = 3 };
    unsigned since_addition = ADDITION_REACH;
    for (uint64_t at = piece.start; at < piece.end;) {
        struct slice code = slice_take(elf_image_bytes_at(work->function->binary->image, at), piece.end - at);
        struct decoded_instruction instruction = instruction_decode(work->decoder, code, at);
        /* A probe in the middle of an instruction would corrupt the program. */
        if (!instruction.size)
            return error_create(
                ERROR_UNSUPPORTED,
                "cannot trace %s: its instruction at %#llx is not known, so its returns cannot be found",
                work->function->name, (unsigned long long)at);
        if (!instruction.mnemonic)
            instruction.mnemonic = "";
        const char *space = strrchr(instruction.mnemonic, ' '), *verb = space ? space + 1 : instruction.mnemonic;
        bool leaves = false;
        if (instruction.target && strcmp(verb, call_verb) != 0)
            leaves = !follow_jump(work, instruction.target) && strcmp(verb, jump_verb) == 0;
        else if (strcmp(verb, indirect_jump_verb) == 0)
            leaves = !is_switch(&instruction, since_addition < ADDITION_REACH && !strchr(instruction.operands, '['));
        if (leaves || strcmp(verb, "ret") == 0)
            vector_push(&work->exits->addresses, at);
        work->exits->jumps_away |= leaves;
        since_addition =
            strcmp(verb, "add") == 0 && !strstr(instruction.operands, stack_pointer) ? 0 : since_addition + 1;
        at += instruction.size;
    }
    return NULL;
}

struct error *function_exits_find(const struct traced_function *function, struct function_exits *exits)
{
    CLEANUP(exploration_deinit) struct exploration work = {function, .exits = exits};
    TRY(instruction_decoder_create(NATIVE_CPU->name, SYNTAX_INTEL, &work.decoder));
    vector_for_each (entry, &function->entries)
        vector_push(&work.pieces, *entry);
    for (size_t i = 0; i < work.pieces.count; i++)
        TRY(explore(&work, work.pieces.items[i]));
    return NULL;
}
