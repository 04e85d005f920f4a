#include "linux/bpf/object.h"

#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/buffer.h"
#include "linux/bpf/kernel_types.h"
#include "linux/permissions/permissions.h"

bool embedded_bpf_is_allowed(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3] = {0};
    if (syscall(SYS_capget, &header, data) != 0)
        return false;
    uint64_t held = (uint64_t)data[1].effective << 32 | data[0].effective;
    return held >> CAP_SYS_ADMIN & 1 || (held >> CAP_BPF & held >> CAP_PERFMON & 1);
}

struct error *embedded_bpf_open(struct slice image, struct bpf_object **object)
{
    if (!embedded_bpf_is_allowed())
        return permission_advise(error_create(ERROR_UNSUPPORTED, "BPF needs root, or CAP_BPF and CAP_PERFMON"),
                                 PERMISSION_BPF);
    if (!getenv("SEAR_DEBUG_BPF"))
        libbpf_set_print(NULL);
    *object = bpf_object__open_mem(image.data, image.size, NULL);
    return *object ? NULL : error_from_system(errno, "cannot open the BPF program");
}

struct error *embedded_bpf_open_with_types(struct slice image, struct bpf_object **object, int *types_fd)
{
    *types_fd = -1;
    TRY(embedded_bpf_open(image, object));
    *types_fd = kernel_types_open(bpf_object__btf(*object));
    if (*types_fd < 0)
        return NULL;

    /* libbpf takes the path only on opening. */
    AUTO_FREE char *path = string_printf("/proc/self/fd/%d", *types_fd);
    LIBBPF_OPTS(bpf_object_open_opts, options, .btf_custom_path = path);
    bpf_object__close(*object);
    *object = bpf_object__open_mem(image.data, image.size, &options);
    return *object ? NULL : error_from_system(errno, "cannot open the BPF program");
}

struct error *embedded_bpf_load(struct bpf_object *object)
{
    int code = -bpf_object__load(object);
    if (!code)
        return NULL;
    if (code == EPERM || code == ENOSYS)
        return permission_advise(error_from_system(code, "cannot load the BPF program"), PERMISSION_BPF);
    if (access("/sys/kernel/btf/vmlinux", R_OK) != 0)
        return error_advise(error_create(ERROR_UNSUPPORTED, "cannot load the BPF program: the kernel has no BTF"),
                            "It needs a kernel built with CONFIG_DEBUG_INFO_BTF, and /sys mounted.");
    return error_advise(error_from_system(code, "the kernel refuses the BPF program"),
                        "It needs Linux 5.17 or later. With SEAR_DEBUG_BPF=1 set, sear prints the kernel's reasons.");
}
