/* The processes and threads that are alive, or have only just died. */
#pragma once

#include "process/address_space.h"
#include "process/events.h"
#include "process/jit_locations.h"

struct tracked_process {
    uint32_t pid;
    string_id name;
    labels_id labels; /* for its threads */
    uint8_t rank_reads_left;
    bool has_run_user_code; /* which a thread of the kernel never does */
    bool is_starting;       /* from its exec until a sample shows that the new program runs */
    struct address_space space;
    struct process_root *root;
    struct jit_locations *jit;  /* or NULL */
    struct tracked_task *tasks; /* never empty */
};

/* A frame of a thread's last stack, from the root on. */
struct remembered_frame {
    uint64_t address, sp;
    stack_id stack;
};

/* A thread, from one exec to the next. */
struct tracked_task {
    struct tracked_process *process;
    struct tracked_task *next, **link;
    uint32_t tid;
    string_id name;
    thread_id thread; /* 0 until it is in the profile */
    int64_t start_ns, end_ns;
    bool exited;

    VECTOR(struct remembered_frame) last_frames;
    stack_id last_base;
    uint64_t last_version; /* of the address space */
};

struct task_exit {
    uint64_t key;
    int64_t time_ns;
};

struct task_table {
    struct profile *profile;
    struct file_table *files;
    struct u64_map processes; /* by pid */
    struct u64_map tasks;     /* by pid and tid */
    VECTOR(struct task_exit) exits;
    size_t exits_done;
};

/* Start with the first two fields set. */
void task_table_deinit(struct task_table *table);

/* NULL if unknown. */
struct tracked_task *task_table_find(const struct task_table *table, uint32_t pid, uint32_t tid);
struct tracked_process *task_table_find_process(const struct task_table *table, uint32_t pid);

/* A new thread, in place of any with its ids, and named as its process is. Makes up the process if need be. */
struct tracked_task *task_table_add(struct task_table *table, struct task_moment at);

/* Ends and forgets the process and all its threads. */
void task_table_remove_process(struct task_table *table, uint32_t pid, int64_t time_ns);

/* The thread stays for a while, since the kernel can sample it on its way out. */
void task_table_exit(struct task_table *table, struct tracked_task *task, int64_t time_ns);

/* Forgets the threads that have been dead for long enough, and the processes that this leaves empty. */
void task_table_expire(struct task_table *table, int64_t now_ns);

/* Adds the thread to the profile, or brings its entry there up to date. */
void task_publish(struct task_table *table, struct tracked_task *task);

/* Adds executable memory, or tells the process's generated code of a jitdump file, which is announced by mapping it. */
void tracked_process_map(struct tracked_process *process, struct file_table *files, int64_t time_ns,
                         const struct map_event *event);

/* Adds the executable memory in /proc that is of no file and new to us. False if there is none. */
bool tracked_process_find_generated_code(struct tracked_process *process, struct file_table *files);

/* Made on first use. */
struct jit_locations *tracked_process_jit(struct tracked_process *process, struct file_table *files);
