/* The static sear that runs on the host. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* The CPUs that there is one for, as uname names them, in the order of the bootstrap's first line. */
enum { PORTABLE_CPU_COUNT = 2 };
extern const char *const portable_cpus[PORTABLE_CPU_COUNT];

/* All zeros is none. */
struct portable_file {
    char *path;
    struct slice bytes;
};

/* Maps the file at `path`. Leaves none if there is no such file, or it is no program for `cpu`. */
void portable_file_open(struct portable_file *file, const char *path, const char *cpu);

/* The same for the one that belongs to this sear: itself, one in its build folder, or one installed with it. */
void portable_file_find(struct portable_file *file, const char *cpu);

void portable_file_deinit(struct portable_file *file);

/* That there is none for `cpu`, and how to make it. */
struct error *portable_file_explain_lack(const char *cpu);

/* Appends the name of its copy, sear-CPU-HASH, which no other bytes have. */
void portable_file_append_name(const struct portable_file *file, const char *cpu, struct buffer *out);

/* Appends it as gzip does. */
void portable_file_compress(const struct portable_file *file, struct buffer *out);

#if defined(__aarch64__)
#define PORTABLE_OWN_CPU "aarch64"
#else
#define PORTABLE_OWN_CPU "x86_64"
#endif
