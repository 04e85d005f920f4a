/* Has the kernel name one of its own addresses. sear runs it directly; it is attached to nothing. */
#include "linux/bpf/kernel_names_layout.h"

#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

char licence[] SEC("license") = "Dual MIT/GPL";

SEC("syscall")
int name_address(struct name_request *request)
{
    static const char format[] = "%ps";
    __u64 address = request->address, text[NAME_WORDS] = {0};
    long size = bpf_snprintf((char *)text, sizeof text, format, &address, sizeof address);
#pragma unroll
    for (int i = 0; i < NAME_WORDS; i++)
        ((volatile __u64 *)request->text)[i] = text[i];
    return size <= 0 || size > (long)sizeof text;
}
