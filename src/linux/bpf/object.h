/* Opening and loading the BPF programs that sear carries, with errors that say why the kernel refused. */
#pragma once

#include <bpf/libbpf.h>

#include "base/error.h"
#include "base/slice.h"

/* Whether we have the privilege. */
bool embedded_bpf_is_allowed(void);

/* Fails at once without the privilege. Close the object with bpf_object__close(). */
struct error *embedded_bpf_open(struct slice image, struct bpf_object **object) MUST_CHECK;

/* The same, for a program that reads the kernel's structs: it then loads several times faster, within the limits in
 * kernel_types.h. Close `types_fd`, which may be -1, after loading. */
struct error *embedded_bpf_open_with_types(struct slice image, struct bpf_object **object, int *types_fd) MUST_CHECK;

struct error *embedded_bpf_load(struct bpf_object *object) MUST_CHECK;
