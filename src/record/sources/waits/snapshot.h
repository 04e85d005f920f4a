/* A blocked thread's system call and stack, read through /proc and process_vm_readv. That sends no signal and stops
 * nothing, so the thread cannot tell. It may wake at any moment, so a snapshot counts only if the thread is known to
 * have stayed blocked. */
#pragma once

#include "base/buffer.h"
#include "linux/procfs/task_files.h"
#include "record/sources/waits/events.h"

/* All zeros is ready for use. Its buffers are used again by the next snapshot. */
struct thread_snapshot {
    struct blocked_call call;
    uint64_t sp, pc;
    struct buffer stack; /* from `sp` up */
    struct buffer path;  /* of the call's file, if it has one */
    struct task_files call_files;
};

void thread_snapshot_deinit(struct thread_snapshot *snapshot);

/* What earlier snapshots have learnt about a thread's stack. All zeros at first. */
struct stack_hint {
    uint64_t top;
    bool is_endless; /* it runs on a stack whose top cannot be found, such as a fiber's */
};

enum snapshot_outcome {
    SNAPSHOT_BLOCKED,
    SNAPSHOT_RUNNING, /* or ready to */
    SNAPSHOT_DENIED,
    SNAPSHOT_FAILED, /* it is gone, or has no stack of its own, as the workers of io_uring have not */
};

enum snapshot_outcome thread_snapshot_take(struct thread_snapshot *snapshot, uint32_t pid, uint32_t tid,
                                           struct stack_hint *hint);

/* A thread that a signal or a debugger has stopped still shows the call that it was in. This takes longer to tell. */
void thread_snapshot_check_stop(struct thread_snapshot *snapshot, uint32_t pid, uint32_t tid);

/* Replaces `path`, which stays empty for what has none. `inode` may be NULL. */
enum file_kind read_file_kind(uint32_t tid, int fd, struct buffer *path, uint64_t *inode);

/* The owner of the glibc mutex at `address`, as its own pid namespace numbers it; 0 if there is none. */
uint32_t read_mutex_owner(uint32_t tid, uint64_t address, bool owner_is_in_word);

/* The thread's id in its own pid namespace. */
uint32_t read_inner_tid(uint32_t tid);
