/* What the program that names kernel addresses is given, and fills in. Both sides include this. */
#pragma once

#include <linux/types.h>

/* The text must fit on the program's stack. */
enum { NAME_WORDS = 48 };

struct name_request {
    __u64 address;
    __u64 text[NAME_WORDS];
};
