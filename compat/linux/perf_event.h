/* What Linux 5.10's header lacks. The kernel that sear runs on may be newer than the one that it was built for. */
#pragma once

#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 9, 0)
#error "sear needs the headers of Linux 5.9 or later"
#endif

/* Two members of perf_event_attr. One is the lowest of its reserved flags, and the other follows its last member. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 12, 0)
#define __reserved_1 build_id
#endif
#if LINUX_VERSION_CODE < KERNEL_VERSION(5, 13, 0)
#define __reserved_3 __reserved_3; __u64 sig_data
#endif
#include_next <linux/perf_event.h>
#undef __reserved_1
#undef __reserved_3

#ifndef PERF_RECORD_MISC_MMAP_BUILD_ID
#define PERF_RECORD_MISC_MMAP_BUILD_ID (1 << 14)
#endif
#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#define PERF_HW_EVENT_MASK 0xffffffff
#endif
