/* The one function of the compiler's runtime that the engine calls. That runtime must match clang's version, and many
 * systems have none for WebAssembly. */
#include <stdint.h>

typedef unsigned __int128 uint128;

/* The name is the compiler's. NOLINTNEXTLINE(bugprone-reserved-identifier) */
uint128 __multi3(uint128 left, uint128 right);

uint128 __multi3(uint128 left, uint128 right)
{
    uint64_t a = (uint64_t)left, b = (uint64_t)right;
    /* Volatile, or the compiler may see a wide product in these parts, and call this function for it. */
    volatile uint64_t a_low = (uint32_t)a, a_high = a >> 32, b_low = (uint32_t)b, b_high = b >> 32;
    uint64_t first = a_high * b_low + (a_low * b_low >> 32);
    uint64_t second = a_low * b_high + (uint32_t)first;
    uint64_t high = a_high * b_high + (first >> 32) + (second >> 32);
    high += (uint64_t)(left >> 64) * b + (uint64_t)(right >> 64) * a;
    return (uint128)high << 64 | (uint64_t)(a * b);
}
