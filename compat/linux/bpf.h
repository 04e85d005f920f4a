/* What Linux 5.10's header lacks. They are members of enums, so only the version tells. */
#include_next <linux/bpf.h>

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 15, 0)
#define BPF_PERF_EVENT 41
#endif
#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 17, 0)
#define BPF_FUNC_loop 181
#endif
