/* The kernel's types, as far as our BPF programs read them, and what the programs share. libbpf finds each field's
 * place in the running kernel by its name. */
#pragma once

#include <linux/bpf.h>
#include <linux/types.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct ns_common {
    unsigned int inum;
};

struct pid_namespace {
    struct ns_common ns;
};

struct upid {
    int nr;
    struct pid_namespace *ns;
};

struct pid {
    unsigned int level;
    struct upid numbers[1];
};

struct mm_struct {
    unsigned long start_stack;
};

struct vm_area_struct {
    unsigned long vm_end;
};

struct thread_struct {
#if defined(__aarch64__)
    struct {
        unsigned long tp_value;
    } uw;
#else
    unsigned long fsbase;
#endif
};

typedef struct {
    int counter;
} atomic_t;

struct signal_struct {
    atomic_t live;
};

struct qstr {
    __u64 hash_len;
    const char *name;
};

struct dentry {
    struct dentry *d_parent;
    struct qstr d_name;
};

struct vfsmount {
    struct dentry *mnt_root;
};

struct mount {
    struct mount *mnt_parent;
    struct dentry *mnt_mountpoint;
    struct vfsmount mnt;
};

struct path {
    struct vfsmount *mnt;
    struct dentry *dentry;
};

struct super_block {
    unsigned long s_magic;
};

struct inode {
    struct super_block *i_sb;
    unsigned short i_mode;
    unsigned long i_ino;
};

struct file {
    struct path f_path;
    struct inode *f_inode;
    void *private_data;
};

struct fdtable {
    unsigned int max_fds;
    struct file **fd;
};

struct files_struct {
    struct fdtable *fdt;
};

struct in6_addr {
    __u8 bytes[16];
};

struct sock_common {
    __u32 skc_daddr, skc_rcv_saddr, skc_portpair;
    __u16 skc_dport, skc_num;
    struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
    unsigned short skc_family;
};

struct sock {
    struct sock_common __sk_common;
    __u16 sk_protocol;
};

struct socket {
    short type;
    struct sock *sk;
};

struct unix_address {
    int len;
    char name[0];
};

struct unix_sock {
    struct unix_address *addr;
    struct sock *peer;
};

struct thread_info {
#if defined(__aarch64__)
    __u64 preempt_count;
#else
    __u32 status;
#endif
};

struct list_head {
    struct list_head *next;
};

struct perf_event_context {
    struct list_head event_list;
};

/* Before Linux 6.2: for hardware events, and for software events. */
struct task_struct___two_contexts {
    struct perf_event_context *perf_event_ctxp[2];
};

struct task_struct {
    struct thread_info thread_info;
    unsigned int __state, flags;
    int pid, tgid, softirq_disable_cnt;
    void *stack;
    struct signal_struct *signal;
    struct files_struct *files;
    struct mm_struct *mm;
    struct task_struct *group_leader;
    struct pid *thread_pid;
    unsigned long sas_ss_sp, sas_ss_size;
    struct perf_event_context *perf_event_ctxp;
    struct thread_struct thread;
};

struct perf_event_attr {
    __u64 sig_data;
};

struct perf_event {
    struct list_head event_entry;
    struct perf_event_attr attr;
    struct perf_event *parent;
    __u64 id;
};

struct bpf_prog_aux {
    void *priv_stack_ptr;
};

struct bpf_perf_event_data_kern {
    struct perf_event *event;
};

#pragma clang attribute pop

#define BPF_MAP(map_type, key_type, value_type, capacity, flags)                                                       \
    struct {                                                                                                           \
        __uint(type, BPF_MAP_TYPE_##map_type);                                                                         \
        __uint(map_flags, flags);                                                                                      \
        __uint(max_entries, capacity);                                                                                 \
        __type(key, key_type);                                                                                         \
        __type(value, value_type);                                                                                     \
    }

#define BPF_RING(size)                                                                                                 \
    struct {                                                                                                           \
        __uint(type, BPF_MAP_TYPE_RINGBUF);                                                                            \
        __uint(max_entries, size);                                                                                     \
    }

/* Its inode is the same in every kernel. */
#define FIRST_PID_NAMESPACE 0xeffffffcU

enum { MAX_PID_LEVELS = 8 };

/* The task's id in the pid namespace with this inode; 0 if it lies outside it. */
static __always_inline __u32 task_id_in(const struct task_struct *task, __u32 namespace_inode)
{
    const struct pid *pid = BPF_CORE_READ(task, thread_pid);
    unsigned int innermost = BPF_CORE_READ(pid, level);
    const char *numbers = (const char *)pid + bpf_core_field_offset(pid->numbers);
    for (unsigned int level = 0; level < MAX_PID_LEVELS && level <= innermost; level++) {
        const struct upid *number = (const void *)(numbers + level * bpf_core_type_size(struct upid));
        if (BPF_CORE_READ(number, ns, ns.inum) == namespace_inode)
            return BPF_CORE_READ(number, nr);
    }
    return 0;
}
