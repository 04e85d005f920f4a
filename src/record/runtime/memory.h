/* The recorder's handle on memory that it shares with a library in the target: see runtime/layout.h. */
#pragma once

#include "linux/launch/launch.h"
#include "linux/perf_event/collector.h"
#include "runtime/layout.h"

/* All zeros is none. */
struct runtime_memory {
    struct runtime_header *header; /* the start of what is mapped */
    int library_fd;                /* or -1: keeps the preloaded library within the reach of the target */

    /* Private. */
    int fd, timer_fd;
    uint64_t inode;
    size_t mapped_size;
};

/* Makes `size` bytes, and maps the first `mapped_size`. After a failure too, runtime_memory_deinit() must follow. */
struct error *runtime_memory_init(struct runtime_memory *memory, uint32_t version, uint64_t size, size_t mapped_size)
    MUST_CHECK;

/* Tells the library to stop. */
void runtime_memory_deinit(struct runtime_memory *memory);

void runtime_memory_set_paused(const struct runtime_memory *memory, bool paused);

/* Lets the command find the memory, through this variable of its environment. */
void runtime_memory_hand_over(const struct runtime_memory *memory, struct launch *launch, const char *variable);

/* Another part, to be read, and unmapped by the caller; NULL on failure. */
const void *runtime_memory_map(const struct runtime_memory *memory, uint64_t offset, size_t size);

/* Frees a part's pages, which then read as zeros. */
void runtime_memory_clear(const struct runtime_memory *memory, uint64_t offset, size_t size);

/* The target wakes no one, so a timer has the collector drain its feeds. A drain must ask whether it has fired. */
void runtime_memory_start_timer(const struct runtime_memory *memory, struct collector *collector, int64_t interval_ns);
void runtime_memory_set_timer(const struct runtime_memory *memory, int64_t interval_ns); /* 0 stops it */
bool runtime_memory_timer_fired(const struct runtime_memory *memory);

/* A close-on-exec copy for the command to inherit, whose number is out of its way; or -1. */
int runtime_copy_descriptor(int fd);

/* Of a runtime_thread(). One that is killed, or whose process exits, has no chance to say so. */
bool runtime_thread_has_vanished(uint64_t thread);
