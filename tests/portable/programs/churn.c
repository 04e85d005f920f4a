/* Spends its time in libc and in the allocator. */
#include "../../runtime/programs/expect.h"

int main(void)
{
    for (int round = 0; round < 300000; round++) {
        char *text;
        EXPECT(asprintf(&text, "%d %f", round, round / 7.0) > 0 && strtol(text, NULL, 10) == round);
        free(text);
    }
    return 0;
}
