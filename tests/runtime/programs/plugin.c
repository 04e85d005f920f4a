#include "expect.h"

void plugin_work(void)
{
    work();
    __asm__ volatile("");
}
