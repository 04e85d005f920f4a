#include "binary/disasm/known_instructions.h"

#include <ctype.h>

#include "base/cursor.h"
#include "base/hash.h"

enum { MAX_INSTRUCTION_SIZE = 15, MAX_ENCODINGS = 1 << 16, ESCAPE = 0x0f, ESCAPED = 256 };

void known_instructions_init(struct known_instructions *known)
{
    *known = (struct known_instructions){0};
    string_table_init(&known->encodings);
    vector_resize(&known->by_encoding, known->encodings.entries.count);
}

void known_instructions_deinit(struct known_instructions *known)
{
    string_table_deinit(&known->encodings);
    vector_deinit(&known->by_encoding);
    arena_deinit(&known->texts);
}

struct branch {
    unsigned opcode;
    uint32_t size; /* 0 for any other instruction */
    int32_t distance;
};

/* A direct call or jump without prefixes. Few of these have the same bytes, so they are known by their opcode. */
static struct branch read_branch(struct slice code)
{
    struct cursor cursor = cursor_over(code.data, code.size);
    struct branch branch = {cursor_u8(&cursor)};
    if (branch.opcode == ESCAPE)
        branch.opcode = ESCAPED + cursor_u8(&cursor);
    if (branch.opcode == 0xeb || (branch.opcode & ~0xfU) == 0x70)
        branch.distance = (int32_t)(cursor_u8(&cursor) ^ 0x80) - 0x80;
    else if (branch.opcode == 0xe8 || branch.opcode == 0xe9 || (branch.opcode & ~0xfU) == ESCAPED + 0x80)
        branch.distance = (int32_t)cursor_u32(&cursor);
    else
        cursor_fail(&cursor);
    branch.size = cursor.failed ? 0 : (uint32_t)cursor_offset(&cursor);
    return branch;
}

static bool find_branch(struct known_instructions *known, struct branch branch, uint64_t address,
                        struct decoded_instruction *decoded)
{
    /* Capstone has other spellings for the least and the greatest. */
    uint64_t target = address + branch.size + (uint64_t)branch.distance;
    if (!known->branch_mnemonics[branch.opcode] || target < 0x10 || target > INT32_MAX)
        return false;
    char *text = known->target_text + sizeof known->target_text - 1;
    for (uint64_t rest = target; rest; rest /= 16)
        *--text = "0123456789abcdef"[rest % 16];
    *--text = 'x';
    *--text = '0';
    *decoded = (struct decoded_instruction){branch.size, known->branch_mnemonics[branch.opcode], text, target};
    return true;
}

/* Two bytes leave few sizes to try. */
static uint16_t *sizes_for(struct known_instructions *known, struct slice start)
{
    struct cursor cursor = cursor_over(start.data, start.size);
    uint16_t first = start.size == 1 ? cursor_u8(&cursor) : cursor_u16(&cursor);
    return &known->sizes[hash_u64(first) % START_COUNT];
}

/* No instruction is the start of another, so one that `code` starts with is the right one. */
bool known_instructions_find(struct known_instructions *known, struct slice code, uint64_t address,
                             struct decoded_instruction *decoded)
{
    struct branch branch = read_branch(code);
    if (branch.size)
        return find_branch(known, branch, address, decoded);
    unsigned sizes = code.size ? (*sizes_for(known, slice_take(code, 1)) & 1U << 1) | *sizes_for(known, code) : 0;
    for (; sizes; sizes &= sizes - 1) {
        string_id id;
        if (string_table_find(&known->encodings, slice_take(code, (size_t)__builtin_ctz(sizes)), &id)) {
            *decoded = known->by_encoding.items[id];
            return true;
        }
    }
    return false;
}

/* A lone number may be a target, which depends on where the instruction lies. */
static bool is_lone_number(const char *operands)
{
    return (isdigit((unsigned char)operands[0]) || operands[0] == '-') && !strpbrk(operands, ",(");
}

void known_instructions_add(struct known_instructions *known, struct slice code, struct decoded_instruction decoded)
{
    struct branch branch = read_branch(code);
    if (branch.size && !known->branch_mnemonics[branch.opcode])
        known->branch_mnemonics[branch.opcode] = arena_copy(&known->texts, slice_from_string(decoded.mnemonic));
    if (is_lone_number(decoded.operands) || decoded.size > MAX_INSTRUCTION_SIZE ||
        known->by_encoding.count == MAX_ENCODINGS)
        return;
    decoded.mnemonic = arena_copy(&known->texts, slice_from_string(decoded.mnemonic));
    decoded.operands = arena_copy(&known->texts, slice_from_string(decoded.operands));
    string_table_append(&known->encodings, slice_take(code, decoded.size));
    vector_push(&known->by_encoding, decoded);
    *sizes_for(known, slice_take(code, decoded.size)) |= 1U << decoded.size;
}
