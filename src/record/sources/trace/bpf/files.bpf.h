/* Which file a descriptor stands for. It is named here, since by the time the reader looked it would be closed. */
#pragma once

#include "record/sources/trace/bpf/events.bpf.h"

enum { FAMILY_UNIX = 1, FAMILY_INET = 2, FAMILY_INET6 = 10, TYPE_MASK = 0170000, TYPE_SOCKET = 0140000 };
enum { PATH_BYTES = 1024, NAME_BYTES = 256, PATH_STEPS = 64, UNIX_PATH_BYTES = 108 };

BPF_MAP(LRU_HASH, __u64, __u8, 4096, 0) told_files SEC(".maps");

struct path_walk {
    struct file_event *event;
    struct dentry *dentry;
    struct mount *mount;
};

static long add_name(__u32 step, struct path_walk *walk)
{
    struct dentry *dentry = walk->dentry, *parent = BPF_CORE_READ(dentry, d_parent);
    struct mount *mount = walk->mount;
    struct file_event *event = walk->event;
    if (dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
        walk->dentry = BPF_CORE_READ(mount, mnt_mountpoint);
        walk->mount = BPF_CORE_READ(mount, mnt_parent);
        event->is_cut = walk->mount != mount;
        return walk->mount == mount;
    }
    __u64 size = event->size;
    if (size >= PATH_BYTES)
        return 1;
    long added = bpf_probe_read_kernel_str(event->text + size, NAME_BYTES, BPF_CORE_READ(dentry, d_name.name));
    event->size = size + (added > 0 ? added : 0);
    walk->dentry = parent;
    event->is_cut = parent != dentry;
    return parent == dentry;
}

static __always_inline void describe_socket(struct file_event *event, struct sock *socket)
{
    struct sock_common *common = &socket->__sk_common;
    event->family = BPF_CORE_READ(common, skc_family);
    event->protocol = BPF_CORE_READ(socket, sk_protocol);
    event->local_port = BPF_CORE_READ(common, skc_num);
    event->peer_port = __builtin_bswap16(BPF_CORE_READ(common, skc_dport));
    if (event->family == FAMILY_INET) {
        bpf_core_read(event->local_address, 4, &common->skc_rcv_saddr);
        bpf_core_read(event->peer_address, 4, &common->skc_daddr);
    } else if (event->family == FAMILY_INET6 && bpf_core_field_exists(common->skc_v6_daddr)) {
        bpf_core_read(event->local_address, 16, &common->skc_v6_rcv_saddr);
        bpf_core_read(event->peer_address, 16, &common->skc_v6_daddr);
    } else if (event->family == FAMILY_UNIX && bpf_core_type_exists(struct unix_sock)) {
        struct unix_sock *own = (void *)socket, *peer = (void *)BPF_CORE_READ(own, peer);
        struct unix_address *address = BPF_CORE_READ(own, addr) ?: BPF_CORE_READ(peer, addr);
        __u64 size = BPF_CORE_READ(address, len) - sizeof event->family;
        const char *name = (const char *)address + bpf_core_type_size(struct unix_address) + sizeof event->family;
        asm volatile("" : "+r"(size));
        if (size <= UNIX_PATH_BYTES && bpf_probe_read_kernel(event->text, size, name) == 0)
            event->size = size;
    }
}

static __always_inline struct sock *socket_of(struct file *file)
{
    struct socket *socket = BPF_CORE_READ(file, private_data);
    return BPF_CORE_READ(socket, sk);
}

/* False if the ring is full. */
static __noinline int tell_file(const struct thread_state *thread, struct file *file, __u64 id)
{
    if (bpf_map_lookup_elem(&told_files, &id))
        return 1;
    struct file_event *event = begin_event(thread, EVENT_FILE, sizeof *event + PATH_BYTES + NAME_BYTES);
    if (!event)
        return 0;
    event->id = id;
    event->inode = BPF_CORE_READ(file, f_inode, i_ino);
    event->magic = BPF_CORE_READ(file, f_inode, i_sb, s_magic);
    event->mode = BPF_CORE_READ(file, f_inode, i_mode);
    event->size = event->is_cut = 0;
    if ((event->mode & TYPE_MASK) == TYPE_SOCKET) {
        describe_socket(event, socket_of(file));
    } else {
        char *mount = (char *)BPF_CORE_READ(file, f_path.mnt) - bpf_core_field_offset(((struct mount *)0)->mnt);
        struct path_walk walk = {event, BPF_CORE_READ(file, f_path.dentry), (struct mount *)mount};
        bpf_loop(PATH_STEPS, add_name, &walk, 0);
    }
    end_event(event);
    __u8 told = 1;
    bpf_map_update_elem(&told_files, &id, &told, BPF_ANY);
    return 1;
}

static __always_inline __u64 mix(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15ULL;
    return hash ^ hash >> 29;
}

/* An id that the reader knows the name of; or 0. Addresses and inode numbers are reused, so the name's hash counts too,
 * and a socket's ports. */
static __noinline __u64 identify_file(struct thread_state *thread, __u32 fd)
{
    struct fdtable *table = bpf_get_current_task_btf()->files->fdt;
    struct file *file = 0;
    if (fd >= table->max_fds || bpf_probe_read_kernel(&file, sizeof(void *), table->fd + fd) != 0 || !file)
        return 0;
    struct dentry *dentry = BPF_CORE_READ(file, f_path.dentry);
    struct inode *inode = BPF_CORE_READ(file, f_inode);
    __u64 name_hash = BPF_CORE_READ(dentry, d_name.hash_len);
    __u64 id = mix(mix(mix(0, (__u64)dentry), name_hash), BPF_CORE_READ(inode, i_ino));
    /* Only what has no path has a name without a hash. */
    if (!(__u32)name_hash && (BPF_CORE_READ(inode, i_mode) & TYPE_MASK) == TYPE_SOCKET) {
        struct sock *socket = socket_of(file);
        if (BPF_CORE_READ(socket, __sk_common.skc_family) == FAMILY_UNIX && bpf_core_type_exists(struct unix_sock))
            id = mix(mix(id, (__u64)BPF_CORE_READ((struct unix_sock *)socket, addr)),
                     (__u64)BPF_CORE_READ((struct unix_sock *)socket, peer));
        else
            id = mix(id, BPF_CORE_READ(socket, __sk_common.skc_portpair));
    }
    __u64 *known = &thread->known_files[fd % KNOWN_FILE_SLOTS];
    if (*known != id && !tell_file(thread, file, id))
        return 0;
    return *known = id;
}
