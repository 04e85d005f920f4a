#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "linux/permissions/machine.h"
#include "linux/procfs/procfs.h"

static const char types_path[] = "/sys/kernel/btf/vmlinux";

/* Takes no privilege. An old release alone proves nothing, since distributions carry features back. */
static bool is_known_to_lack_loops(void)
{
    if (kernel_is_at_least("5.17"))
        return false;
    CLEANUP(buffer_deinit) struct buffer types = {0};
    CLEANUP(fd_close) int fd = open(types_path, O_RDONLY | O_CLOEXEC);
    return fd >= 0 && fd_read_all(fd, SIZE_MAX, &types) == 0 && !slice_find(buffer_slice(&types), "BPF_FUNC_loop");
}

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
    int code = errno;
    if (fd < 0)
        return is_known_to_lack_loops() ? EOPNOTSUPP : code;
    bool has_loops = libbpf_probe_bpf_helper(BPF_PROG_TYPE_PERF_EVENT, BPF_FUNC_loop, NULL) > 0;
    return has_loops && access(types_path, F_OK) == 0 ? 0 : EOPNOTSUPP;
}
