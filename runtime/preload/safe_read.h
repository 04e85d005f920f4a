/* Reading our own memory where it may not be mapped. Async-signal-safe. */
#pragma once

#include <sys/uio.h>

#include "runtime/preload/process.h"

/* A channel_source. Returns how many bytes came before the first that cannot be read: none, in some sandboxes. */
static inline size_t safe_read(void *to, uint64_t address, size_t offset, size_t size)
{
    struct iovec local = {to, size}, remote = {(void *)(address + offset), size};
    long count = CALL(CALL_READ_MEMORY, (uint32_t)process_thread(), (long)&local, 1, (long)&remote, 1);
    return count > 0 ? (size_t)count : 0;
}
