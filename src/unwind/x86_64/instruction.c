#include "unwind/x86_64/instruction.h"

#include "base/cursor.h"

/* What follows each opcode: nothing (.), ModRM (m), an immediate of 1 (b), 2 (w), 3 (e) or 4 bytes (d), one of 2 or 4
 * by operand size (z), one of up to 8 (v), an address (a), or ModRM and an immediate (B, Z; T and U only for `test`).
 * The rest are prefixes (p), or invalid or escapes (-). */
static const char one_byte_forms[] = "mmmmbz--mmmmbz--"
                                     "mmmmbz--mmmmbz--"
                                     "mmmmbzp-mmmmbzp-"
                                     "mmmmbzp-mmmmbzp-"
                                     "pppppppppppppppp"
                                     "................"
                                     "---mppppzZbB...."
                                     "bbbbbbbbbbbbbbbb"
                                     "BZ-Bmmmmmmmmmmmm"
                                     "..........-....."
                                     "aaaa....bz......"
                                     "bbbbbbbbvvvvvvvv"
                                     "BBw.--BZe.w..b-."
                                     "mmmm---.mmmmmmmm"
                                     "bbbbbbbbdd-b...."
                                     "p.pp..TU......mm";

static const char two_byte_forms[] = "mmmm-.....-.-m.B"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmm----mmmmmmmm"
                                     "......-.--------"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "BBBBmmm.mmmmmmmm"
                                     "dddddddddddddddd"
                                     "mmmmmmmmmmmmmmmm"
                                     "...mBmmm...mBmmm"
                                     "mmmmmmmmmmBmmmmm"
                                     "mmBmBBBm........"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm"
                                     "mmmmmmmmmmmmmmmm";

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

static int64_t read_signed(struct cursor *cursor, size_t size)
{
    unsigned unused_bits = 64 - 8 * (unsigned)size;
    return size ? (int64_t)(cursor_uint(cursor, size) << unused_bits) >> unused_bits : 0;
}

/* After the first byte of a VEX or EVEX prefix. */
static char read_vector_opcode(struct cursor *cursor, uint8_t first, struct x86_instruction *instruction)
{
    uint8_t second = cursor_u8(cursor);
    unsigned map = first == 0xc5 ? 1 : second & 7;
    cursor_skip(cursor, first == 0xc5 ? 0 : first == 0xc4 ? 1 : 2);
    uint8_t opcode = cursor_u8(cursor);
    instruction->opcode = X86_MAP_OTHER + opcode;
    if (map == 1 && opcode == 0x77) /* vzeroupper */
        return '.';
    return map == 3 || (map == 1 && two_byte_forms[opcode] == 'B') ? 'B' : 'm';
}

static char read_opcode(struct cursor *cursor, uint8_t first, struct x86_instruction *instruction)
{
    if (first == 0xc4 || first == 0xc5 || first == 0x62)
        return read_vector_opcode(cursor, first, instruction);
    if (first != 0x0f) {
        instruction->opcode = first;
        return one_byte_forms[first];
    }
    uint8_t second = cursor_u8(cursor);
    if (second == 0x38 || second == 0x3a) {
        instruction->opcode = X86_MAP_OTHER + cursor_u8(cursor);
        return second == 0x38 ? 'm' : 'B';
    }
    instruction->opcode = X86_MAP_0F + second;
    return two_byte_forms[second];
}

static void read_operands(struct cursor *cursor, unsigned rex, struct x86_instruction *instruction)
{
    unsigned modrm = cursor_u8(cursor), mode = modrm >> 6, base = modrm & 7;
    instruction->group = modrm >> 3 & 7;
    instruction->reg = instruction->group | (rex & REX_R ? 8 : 0);
    instruction->in_memory = mode != 3;

    bool has_index_byte = instruction->in_memory && base == X86_RSP;
    if (has_index_byte) {
        unsigned index_byte = cursor_u8(cursor);
        instruction->indexed = (index_byte >> 3 & 7) != X86_RSP || (rex & REX_X);
        base = index_byte & 7;
    }
    if (mode == 0 && base == X86_RBP) {
        instruction->base = has_index_byte ? X86_NO_REGISTER : X86_RIP;
        instruction->displacement = read_signed(cursor, 4);
    } else {
        instruction->base = base | (rex & REX_B ? 8 : 0);
        instruction->displacement = read_signed(cursor, mode == 1 ? 1 : mode == 2 ? 4 : 0);
    }
}

static size_t immediate_size(char form, const struct x86_instruction *instruction, bool short_operand,
                             bool short_address)
{
    size_t by_operand = short_operand && !instruction->wide ? 2 : 4;
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'e':
        return 3;
    case 'd':
        return 4;
    case 'z':
    case 'Z':
        return by_operand;
    case 'v':
        return instruction->wide ? 8 : by_operand;
    case 'a':
        return short_address ? 4 : 8;
    case 'T':
        return instruction->group < 2 ? 1 : 0;
    case 'U':
        return instruction->group < 2 ? by_operand : 0;
    default:
        return 0;
    }
}

bool x86_decode(const uint8_t bytes[X86_MAX_LENGTH], struct x86_instruction *instruction)
{
    struct cursor cursor = cursor_over(bytes, X86_MAX_LENGTH);
    unsigned rex = 0;
    bool short_operand = false, short_address = false;
    uint8_t byte;
    while (one_byte_forms[byte = cursor_u8(&cursor)] == 'p') {
        rex = (byte & 0xf0) == 0x40 ? byte : 0;
        short_operand |= byte == 0x66;
        short_address |= byte == 0x67;
    }

    *instruction = (struct x86_instruction){.wide = rex & REX_W, .base = X86_NO_REGISTER};
    char form = read_opcode(&cursor, byte, instruction);
    if (form == 'm' || (form >= 'A' && form <= 'Z'))
        read_operands(&cursor, rex, instruction);
    else
        instruction->reg = (instruction->opcode & 7) | (rex & REX_B ? 8 : 0);
    instruction->immediate = read_signed(&cursor, immediate_size(form, instruction, short_operand, short_address));
    instruction->length = (unsigned)cursor_offset(&cursor);
    return form != '-' && !cursor.failed;
}
