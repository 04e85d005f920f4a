/* The files that processes have mapped, each opened once however many map it. A file that nobody maps any more is kept
 * for a while, since the next short process will want it too. */
#pragma once

#include "base/arena.h"
#include "process/files/file_search.h"
#include "process/files/namer.h"
#include "process/files/process_root.h"

struct tracked_file {
    struct file_identity identity;
    uint64_t key;
    struct process_root *root;
    struct elf_image *image; /* NULL if it could not be had, or has not been looked for */
    struct error *problem;   /* why not, until a sample lands in it */
    bool searched;

    struct cfi_table *cfi;
    bool is_go;
    module_id module;
    struct name_source names;

    size_t references;
    uint64_t last_use;
};

struct file_table {
    struct profile *profile;
    bool live; /* these three are as in struct tracker_options, but the CPU is never NULL */
    const struct debug_search *debug_search;
    const struct unwind_cpu *cpu;
    struct namer *namer;

    VECTOR(struct tracked_file *) files;
    struct u64_map by_key;
    struct u64_map module_owners; /* for modules without a build ID: a hash of the file that each stands for */
    struct process_root *roots;
    size_t idle_count;
    uint64_t use_count;

    struct u64_map variables; /* by a hash of module and address */
    struct arena variable_storage;
};

/* Start with the first five fields set. The namer must be destroyed before this. */
void file_table_deinit(struct file_table *table);

/* The file of an event, retained. `root` is the process's, which this may update; NULL for the kernel. */
struct tracked_file *file_table_open(struct file_table *table, uint32_t pid, int64_t time_ns,
                                     const struct map_event *event, struct process_root **root);

/* Both accept NULL. */
void file_table_retain(struct file_table *table, struct tracked_file *file);
void file_table_release(struct file_table *table, struct tracked_file *file);

/* Closes the longest unused files, if there are too many. */
void file_table_trim(struct file_table *table);

/* Readies `image` and `cfi`, where the file can be had. */
void file_table_load(struct file_table *table, struct tracked_file *file);

/* The file's module, which is added on first use. It also readies `names`, if there is an image. */
module_id file_table_module(struct file_table *table, struct tracked_file *file);

/* For an ELF address in a file that has an image and a module. The name is asked for if the result is new. */
location_id file_table_location(struct file_table *table, struct tracked_file *file, uint64_t address);

/* The same for data. NULL unless the address lies in a writable segment. */
const struct tracked_variable *file_table_variable(struct file_table *table, struct tracked_file *file,
                                                   uint64_t address);
