#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "linux/permissions/machine.h"

int machine_probe_bpf(void)
{
    static const struct bpf_insn program[] = {
        {.code = BPF_ALU64 | BPF_MOV | BPF_X, .dst_reg = BPF_REG_1, .src_reg = BPF_REG_10},
        {.code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_2, .imm = 8},
        {.code = BPF_ALU64 | BPF_MOV, .dst_reg = BPF_REG_3},
        {.code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_user},
        {.code = BPF_JMP | BPF_EXIT},
    };
    union bpf_attr request;
    memset(&request, 0, sizeof request);
    request.prog_type = BPF_PROG_TYPE_PERF_EVENT;
    request.insn_cnt = ARRAY_COUNT(program);
    request.insns = (uintptr_t)program;
    request.license = (uintptr_t) "Dual MIT/GPL";
    CLEANUP(fd_close) int fd = (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof request);
    if (fd < 0)
        return errno;
    bool has_loops = libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_loop, NULL) > 0;
    return has_loops && access("/sys/kernel/btf/vmlinux", F_OK) == 0 ? 0 : EOPNOTSUPP;
}
