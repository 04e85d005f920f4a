#include "record/sources/trace/log.h"

#include "base/number_format.h"
#include "record/sources/trace/arguments.h"
#include "render/text.h"

/* Memory whose call was lost is never asked for. */
enum { MAX_WAITING_CAPTURES = 1 << 16, FLUSH_BYTES = 1 << 16, SHOWN_REGISTERS = 3 };

static void drop_capture(struct buffer *capture)
{
    buffer_deinit(capture);
    memory_free(capture);
}

static void drop_captures(struct call_log *log)
{
    u64_map_for_each (entry, &log->captures)
        drop_capture(entry->pointer);
    u64_map_deinit(&log->captures);
    log->captures = (struct u64_map){0};
}

void call_log_deinit(struct call_log *log)
{
    drop_captures(log);
    buffer_deinit(&log->lines);
}

/* By the process, since an exec can change a thread's id. */
static uint64_t capture_key(const struct event_header *header, uint64_t start_ns)
{
    return hash_combine(hash_u64(start_ns), header->pid);
}

void call_log_add_text(struct call_log *log, const struct text_event *event, struct slice text)
{
    if (log->captures.count >= MAX_WAITING_CAPTURES)
        drop_captures(log);
    struct u64_entry *entry = u64_map_insert(&log->captures, capture_key(&event->header, event->start_ns));
    if (!entry->pointer)
        entry->pointer = memory_new(struct buffer);
    buffer_append(entry->pointer, &(struct captured_piece){event->argument, (uint32_t)text.size},
                  sizeof(struct captured_piece));
    buffer_append_slice(entry->pointer, text);
}

static void append_origin(struct call_log *log, const struct call_event *call)
{
    const struct profile *profile = log->aggregator->profile;
    const struct thread *thread = &profile->threads.items[call_aggregator_thread(log->aggregator, call->header.serial)];
    int64_t since_us = MAX((int64_t)call->start_ns - profile->run.start_ns, 0) / NS_PER_US;
    buffer_printf(&log->lines, "%3lld.%06lld ", (long long)(since_us / 1000000), (long long)(since_us % 1000000));
    text_append_escaped(&log->lines,
                        profile_slice(profile, thread->process_name ? thread->process_name : thread->name));
    buffer_printf(&log->lines, call->header.tid == call->header.pid ? "[%u] " : "[%u/%u] ", call->header.pid,
                  call->header.tid);
}

/* How many arguments a function has is not known. */
static void append_function(struct buffer *out, const struct call_event *call)
{
    for (size_t i = 0; i < SHOWN_REGISTERS; i++) {
        append_register(out, call->arguments[i]);
        buffer_append_string(out, ", ");
    }
    buffer_append_string(out, call->flags & SUM_UNFINISHED ? "...) = ?" : "...) = ");
    if (!(call->flags & SUM_UNFINISHED))
        append_register(out, (uint64_t)call->result);
}

void call_log_add_call(struct call_log *log, const struct call_event *call)
{
    const struct probe *probe = &log->aggregator->probes->probes[call->probe];
    uint64_t key = capture_key(&call->header, call->start_ns);
    const struct u64_entry *capture = u64_map_find(&log->captures, key);
    struct slice captured = capture ? buffer_slice(capture->pointer) : SLICE("");
    struct buffer *out = &log->lines;
    append_origin(log, call);
    text_append_escaped(out, slice_from_string(probe->name));
    buffer_append_char(out, '(');
    if (probe->type == PROBE_SYSCALL) {
        append_syscall(
            out, call, captured,
            profile_slice(log->aggregator->profile, file_names_find(&log->aggregator->files, call->file).name));
    } else if (probe->type == PROBE_TRACEPOINT) {
        append_tracepoint_fields(out, &probe->tracepoint, captured);
        buffer_append_char(out, ')');
    } else {
        append_function(out, call);
    }
    if (!(call->flags & (SUM_UNFINISHED | SUM_INSTANT)))
        buffer_printf(out, " <%s>", format_duration((int64_t)(call->header.time_ns - call->start_ns)).text);
    buffer_append_char(out, '\n');
    if (capture) {
        drop_capture(capture->pointer);
        u64_map_remove(&log->captures, key);
    }
    if (out->size >= FLUSH_BYTES)
        call_log_flush(log);
}

void call_log_flush(struct call_log *log)
{
    if (log->lines.size)
        log->options->write_log(log->options->log_context, buffer_slice(&log->lines));
    log->lines.size = 0;
}
