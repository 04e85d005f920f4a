/* child work: works, and prints what LD_PRELOAD holds. */
#include "expect.h"

int main(int count, char **arguments)
{
    EXPECT(count >= 2 && strcmp(arguments[count - 1], "work") == 0);
    work();
    puts(getenv("LD_PRELOAD") ? getenv("LD_PRELOAD") : "nothing");
    return 0;
}
