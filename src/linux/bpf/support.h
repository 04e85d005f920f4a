/* Whether the bpf engine can work here. */
#pragma once

/* The least that the bpf engine does: a perf-event program that copies from user memory. EOPNOTSUPP where that
 * works, but the kernel is too old for the engine or does not describe its types. ENOPKG means that sear was built
 * without it. */
int bpf_support_check(void);
