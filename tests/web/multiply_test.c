#include "support/check.h"

#include "base/macros.h"

/* Under its own name it would take the place of this compiler's. NOLINTBEGIN(bugprone-*) */
#define __multi3 multiply
#include "web/bridge/multiply.c"
/* NOLINTEND(bugprone-*) */

static void products_are_the_compilers(UNUSED void **state)
{
    uint64_t seed = 1, words[12] = {0, 1, 10, UINT32_MAX, UINT64_C(1) << 32, UINT64_C(1) << 63, UINT64_MAX};
    for (size_t i = 7; i < ARRAY_COUNT(words); i++)
        words[i] = random_next(&seed);
    size_t count = ARRAY_COUNT(words);
    for (size_t i = 0; i < count * count; i++) {
        for (size_t j = 0; j < count * count; j++) {
            uint128 left = (uint128)words[i / count] << 64 | words[i % count];
            uint128 right = (uint128)words[j / count] << 64 | words[j % count];
            assert_true(multiply(left, right) == left * right);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(products_are_the_compilers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
