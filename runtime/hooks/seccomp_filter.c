#include "runtime/hooks/seccomp_filter.h"

#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct filter_machine {
    uint32_t a, x, scratch[BPF_MEMWORDS];
    const struct seccomp_data *call;
    unsigned known_arguments;
};

static bool load(const struct filter_machine *machine, struct sock_filter step, uint32_t *to)
{
    const size_t arguments_at = offsetof(struct seccomp_data, args);
    switch (BPF_MODE(step.code)) {
    case BPF_IMM:
        *to = step.k;
        return true;
    case BPF_LEN:
        *to = sizeof *machine->call;
        return true;
    case BPF_MEM:
        *to = machine->scratch[step.k % BPF_MEMWORDS];
        return true;
    case BPF_ABS:
        if (step.k > sizeof *machine->call - sizeof *to)
            return false;
        memcpy(to, (const char *)machine->call + step.k, sizeof *to);
        return step.k < arguments_at || (machine->known_arguments >> (step.k - arguments_at) / sizeof(uint64_t) & 1);
    default:
        return false;
    }
}

static bool compute(uint32_t *a, unsigned operation, uint32_t operand)
{
    switch (operation) {
        /* clang-format off */
    case BPF_ADD: *a += operand; return true;
    case BPF_SUB: *a -= operand; return true;
    case BPF_MUL: *a *= operand; return true;
    case BPF_DIV: *a /= operand ? operand : 1; return operand;
    case BPF_AND: *a &= operand; return true;
    case BPF_OR:  *a |= operand; return true;
    case BPF_XOR: *a ^= operand; return true;
    case BPF_LSH: *a <<= operand % 32; return true;
    case BPF_RSH: *a >>= operand % 32; return true;
    case BPF_NEG: *a = -*a; return true;
    default: return false;
        /* clang-format on */
    }
}

static uint32_t jump(uint32_t a, struct sock_filter step, uint32_t operand)
{
    unsigned test = BPF_OP(step.code);
    if (test == BPF_JA)
        return step.k;
    bool holds = test == BPF_JEQ   ? a == operand
                 : test == BPF_JGT ? a > operand
                 : test == BPF_JGE ? a >= operand
                                   : a & operand;
    return holds ? step.jt : step.jf;
}

/* Jumps go only forwards, so this ends. */
bool seccomp_filter_allows(const struct sock_fprog *filter, const struct seccomp_data *call, unsigned known_arguments)
{
    struct filter_machine machine = {.call = call, .known_arguments = known_arguments};
    for (uint64_t at = 0; at < filter->len; at++) {
        struct sock_filter step = filter->filter[at];
        uint32_t operand = BPF_SRC(step.code) == BPF_X ? machine.x : step.k;
        unsigned class = BPF_CLASS(step.code);
        if (class == BPF_RET) {
            uint32_t action = (BPF_RVAL(step.code) == BPF_A ? machine.a : step.k) & SECCOMP_RET_ACTION_FULL;
            return action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG;
        }
        if (class == BPF_JMP)
            at += jump(machine.a, step, operand);
        else if (class == BPF_ST || class == BPF_STX)
            machine.scratch[step.k % BPF_MEMWORDS] = class == BPF_ST ? machine.a : machine.x;
        else if (class == BPF_MISC)
            machine.a = machine.x = BPF_MISCOP(step.code) == BPF_TAX ? machine.a : machine.x;
        else if (class == BPF_ALU ? !compute(&machine.a, BPF_OP(step.code), operand)
                                  : !load(&machine, step, class == BPF_LD ? &machine.a : &machine.x))
            return false;
    }
    return false;
}
