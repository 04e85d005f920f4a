/* A look at a blocked thread, through /proc and process_vm_readv. It sends no signal and stops nothing, so the thread
 * cannot tell. The thread may wake at any moment: what was read counts only if it is known not to have. */
#pragma once

#include "base/buffer.h"
#include "record/sources/waits/events.h"
#include "record/sources/waits/task_files.h"

/* All zeros is ready for use. Its buffers are used again by the next look. */
struct look {
    struct blocked_call call;
    uint64_t sp, pc;
    struct buffer stack; /* from `sp` up */
    struct buffer path;  /* of the call's file, if it has one */
    struct task_files call_files;
};

void look_deinit(struct look *look);

/* What earlier looks have learnt about a thread's stack. All zeros at first. */
struct stack_hint {
    uint64_t top;
    bool is_endless; /* it runs on a stack whose top cannot be found, such as a fiber's */
};

enum look_outcome {
    LOOK_BLOCKED,
    LOOK_RUNNING, /* or ready to */
    LOOK_DENIED,
    LOOK_FAILED, /* it is gone, or has no stack of its own, as the workers of io_uring have not */
};

enum look_outcome look_at_thread(struct look *look, uint32_t pid, uint32_t tid, struct stack_hint *hint);

/* A thread that a signal or a debugger has stopped still shows the call that it was in. This takes longer to tell. */
void look_for_stop(struct look *look, uint32_t pid, uint32_t tid);

/* Replaces `path`, which stays empty for what has none. `inode` may be NULL. */
enum file_kind look_at_file(uint32_t tid, int fd, struct buffer *path, uint64_t *inode);

/* The owner of the glibc mutex at `address`, as its own pid namespace numbers it; 0 if there is none. */
uint32_t look_at_mutex(uint32_t tid, uint64_t address, bool owner_is_in_word);

/* The thread's id in its own pid namespace. */
uint32_t look_up_inner_tid(uint32_t tid);
