/* A call's arguments and result, as the log shows them. All foreign text is escaped. */
#pragma once

#include "record/sources/trace/file_names.h"
#include "record/sources/trace/tracepoints.h"

/* The memory that was read for a call: each piece is a `struct captured_piece`, and then its bytes. */
struct captured_piece {
    uint32_t argument, size;
};

/* Appends `3</etc/passwd>, "root:x"..., 4096) = 1024`. `file` is the name of the call's file, or empty. */
void append_syscall(struct buffer *out, const struct call_event *call, struct slice captured, struct slice file);

/* Appends `prev_comm="sh", prev_pid=12`. */
void append_tracepoint_fields(struct buffer *out, const struct tracepoint *tracepoint, struct slice captured);

/* In decimal if it is small, and else as an address. */
void append_register(struct buffer *out, uint64_t value);
