#include "binary/disasm/instruction_decoder.h"

#include <capstone/capstone.h>
#include <dlfcn.h>
#include <sys/utsname.h>

#include "base/buffer.h"
#include "binary/disasm/known_instructions.h"
#include "unwind/x86_64/instruction.h"

struct instruction_decoder {
    __typeof__(cs_open) *open;
    __typeof__(cs_close) *close;
    __typeof__(cs_option) *option;
    __typeof__(cs_malloc) *allocate;
    __typeof__(cs_free) *release;
    __typeof__(cs_disasm_iter) *next;
    csh handle;
    cs_insn *instruction;
    bool is_x86;
    struct known_instructions known;
};

#if CS_API_MAJOR >= 6 || CS_NEXT_VERSION >= 6
#define CAPSTONE_AARCH64 CS_ARCH_AARCH64
#else
#define CAPSTONE_AARCH64 CS_ARCH_ARM64
#endif

#ifdef SEAR_PORTABLE
static struct error *load_capstone(struct instruction_decoder *decoder)
{
    decoder->open = cs_open;
    decoder->close = cs_close;
    decoder->option = cs_option;
    decoder->allocate = cs_malloc;
    decoder->release = cs_free;
    decoder->next = cs_disasm_iter;
    return NULL;
}
#else
/* Relocating Capstone's tables takes longer than all the rest of sear's start, so it is not linked. */
static struct error *load_capstone(struct instruction_decoder *decoder)
{
    AUTO_FREE char *name = string_printf("libcapstone.so.%d", CS_API_MAJOR);
    void *library = dlopen(name, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return error_advise(error_create(ERROR_UNSUPPORTED, "cannot disassemble: %s", dlerror()),
                            "Install Capstone (on Debian: libcapstone%d).", CS_API_MAJOR);
    decoder->open = dlsym(library, "cs_open");
    decoder->close = dlsym(library, "cs_close");
    decoder->option = dlsym(library, "cs_option");
    decoder->allocate = dlsym(library, "cs_malloc");
    decoder->release = dlsym(library, "cs_free");
    decoder->next = dlsym(library, "cs_disasm_iter");
    if (!decoder->open || !decoder->close || !decoder->option || !decoder->allocate || !decoder->release ||
        !decoder->next)
        return error_create(ERROR_UNSUPPORTED, "cannot disassemble: %s lacks a function that sear needs", name);
    return NULL;
}
#endif

static struct error *start(struct instruction_decoder *decoder, const char *architecture, enum assembly_syntax syntax)
{
    decoder->is_x86 = strcmp(architecture, "x86_64") == 0;
    if (!decoder->is_x86 && strcmp(architecture, "aarch64") != 0)
        return error_create(ERROR_UNSUPPORTED, "cannot disassemble code for %s: only x86_64 and aarch64 are known",
                            architecture);
    if (decoder->is_x86 && syntax == SYNTAX_NONE)
        return NULL;
    TRY(load_capstone(decoder));
    cs_err status = decoder->is_x86 ? decoder->open(CS_ARCH_X86, CS_MODE_64, &decoder->handle)
                                    : decoder->open(CAPSTONE_AARCH64, CS_MODE_ARM, &decoder->handle);
    if (status == CS_ERR_OK && decoder->is_x86 && syntax == SYNTAX_ATT)
        status = decoder->option(decoder->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    if (status == CS_ERR_OK)
        decoder->instruction = decoder->allocate(decoder->handle);
    if (!decoder->instruction)
        return error_create(ERROR_UNSUPPORTED, "cannot disassemble code for %s: Capstone gave error %d", architecture,
                            status);
    return NULL;
}

struct error *instruction_decoder_create(const char *architecture, enum assembly_syntax syntax,
                                         struct instruction_decoder **decoder)
{
    struct utsname machine;
    if (!*architecture && uname(&machine) == 0)
        architecture = machine.machine;
    *decoder = memory_new(struct instruction_decoder);
    known_instructions_init(&(*decoder)->known);
    struct error *error = start(*decoder, architecture, syntax);
    if (error)
        instruction_decoder_destroy_at(decoder);
    return error;
}

void instruction_decoder_destroy(struct instruction_decoder *decoder)
{
    if (!decoder)
        return;
    if (decoder->instruction)
        decoder->release(decoder->instruction, 1);
    if (decoder->handle)
        decoder->close(&decoder->handle);
    known_instructions_deinit(&decoder->known);
    memory_free(decoder);
}

void instruction_decoder_destroy_at(struct instruction_decoder **decoder)
{
    instruction_decoder_destroy(*decoder);
    *decoder = NULL;
}

static struct decoded_instruction measure_x86(struct slice code, uint64_t address)
{
    uint8_t bytes[X86_MAX_LENGTH] = {0};
    memcpy(bytes, code.data, MIN(code.size, sizeof bytes));
    struct x86_instruction found;
    if (!x86_decode(bytes, &found) || found.length > code.size)
        return (struct decoded_instruction){0};
    bool branches =
        x86_is_conditional_jump(&found) || found.opcode == 0xe8 || found.opcode == 0xe9 || found.opcode == 0xeb;
    return (struct decoded_instruction){.size = found.length,
                                        .target = branches ? address + found.length + (uint64_t)found.immediate : 0};
}

/* Capstone 4 lacks much of AVX-512, which glibc's string functions use, and takes some of it for other instructions. */
static uint32_t vector_instruction_size(struct slice code)
{
    enum { VEX_SHORT = 0xc5, VEX_LONG = 0xc4, EVEX = 0x62 };
    uint8_t prefix = code.size ? (uint8_t)code.data[0] : 0;
    return prefix == VEX_SHORT || prefix == VEX_LONG || prefix == EVEX ? measure_x86(code, 0).size : 0;
}

static bool is_branch(const struct instruction_decoder *decoder, struct slice mnemonic)
{
    if (!decoder->is_x86)
        return slice_is(mnemonic, "b") || slice_is(mnemonic, "bl") || slice_starts_with(mnemonic, "b.") ||
               slice_is(mnemonic, "cbz") || slice_is(mnemonic, "cbnz") || slice_is(mnemonic, "tbz") ||
               slice_is(mnemonic, "tbnz");
    const char *prefix_end = slice_find_last(mnemonic, ' ');
    if (prefix_end)
        mnemonic = slice_from_string(prefix_end + 1);
    return slice_starts_with(mnemonic, "j") || slice_starts_with(mnemonic, "call") ||
           slice_starts_with(mnemonic, "loop");
}

/* Read from the text, since Capstone's operand details would double the time. On Arm it is the last operand, which has
 * a # before it up to Capstone 5. */
static uint64_t branch_target(const struct instruction_decoder *decoder, const char *operands)
{
    const char *last = decoder->is_x86 ? NULL : strrchr(operands, ' ');
    last = last ? last + 1 : operands;
    struct slice text = slice_from_string(last + (*last == '#'));
    uint64_t target = 0;
    return slice_starts_with(text, "0x") && slice_to_u64(slice_skip(text, 2), 16, &target) ? target : 0;
}

static struct decoded_instruction ask_capstone(struct instruction_decoder *decoder, struct slice code, uint64_t address)
{
    uint32_t known_size = decoder->is_x86 ? vector_instruction_size(code) : code.size >= 4 ? 4 : 0;
    const uint8_t *bytes = (const uint8_t *)code.data;
    size_t size = code.size;
    const cs_insn *instruction = decoder->instruction;
    if (!decoder->next(decoder->handle, &bytes, &size, &address, decoder->instruction) ||
        (known_size && known_size != instruction->size))
        return (struct decoded_instruction){.size = known_size};
    bool branches = is_branch(decoder, slice_from_string(instruction->mnemonic));
    return (struct decoded_instruction){
        .size = instruction->size,
        .mnemonic = instruction->mnemonic,
        .operands = instruction->op_str,
        .target = branches ? branch_target(decoder, instruction->op_str) : 0,
    };
}

struct decoded_instruction instruction_decode(struct instruction_decoder *decoder, struct slice code, uint64_t address)
{
    if (!decoder->handle)
        return measure_x86(code, address);
    struct decoded_instruction decoded;
    if (decoder->is_x86 && known_instructions_find(&decoder->known, code, address, &decoded))
        return decoded;
    decoded = ask_capstone(decoder, code, address);
    if (decoder->is_x86 && decoded.mnemonic)
        known_instructions_add(&decoder->known, code, decoded);
    return decoded;
}
