/* Runs a seccomp filter as the kernel would, to learn its answer without making the call. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdbool.h>

/* `known_arguments` has a bit for each one that `call` gives. False too if the answer depends on any other. */
bool seccomp_filter_allows(const struct sock_fprog *filter, const struct seccomp_data *call, unsigned known_arguments);
