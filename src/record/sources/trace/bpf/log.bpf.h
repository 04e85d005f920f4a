/* The events of single calls, for the log and for spans. */
#pragma once

#include "record/sources/trace/bpf/events.bpf.h"

static __always_inline struct text_event *begin_text(const struct thread_state *thread, __u64 start_ns, __u32 argument,
                                                     __u64 room)
{
    struct text_event *event = begin_event(thread, EVENT_TEXT, sizeof *event + room);
    if (event) {
        event->start_ns = start_ns;
        event->argument = argument;
    }
    return event;
}

/* Returns whether the string may be longer than `room`, and so has not been sent. */
static __always_inline int send_string_in(const struct thread_state *thread, __u32 argument, __u64 address, __u64 room)
{
    struct text_event *event = begin_text(thread, thread->syscall.start_ns, argument, room);
    if (!event)
        return 0;
    long size = bpf_probe_read_user_str(event->text, room, (const void *)address);
    int is_cut = size == room && room < LONG_TEXT;
    event->size = size - 1;
    if (size <= 0 || is_cut)
        bpf_ringbuf_discard(event, BPF_RB_NO_WAKEUP);
    else
        end_event(event);
    return is_cut;
}

static __noinline int send_string(const struct thread_state *thread, __u32 argument, __u64 address)
{
    return send_string_in(thread, argument, address, SHORT_TEXT) &&
           send_string_in(thread, argument, address, LONG_TEXT);
}

static __noinline int send_bytes(const struct thread_state *thread, __u32 argument, __u64 address, __u64 size)
{
    struct text_event *event = begin_text(thread, thread->syscall.start_ns, argument, CAPTURED_BYTES);
    if (!event)
        return 0;
    asm volatile("" : "+r"(size));
    if (size > CAPTURED_BYTES)
        size = CAPTURED_BYTES;
    event->size = size;
    if (bpf_probe_read_user(event->text, size, (const void *)address) == 0)
        end_event(event);
    else
        bpf_ringbuf_discard(event, BPF_RB_NO_WAKEUP);
    return 0;
}

struct capturing {
    const struct thread_state *thread;
    const struct probe_rule *rule;
    __s64 result;
};

static long send_argument(__u32 index, struct capturing *work)
{
    __u64 at = index;
    asm volatile("" : "+r"(at));
    if (at >= CALL_ARGUMENTS)
        return 1;
    const __u64 *argument = &work->thread->syscall.arguments[at];
    __u64 to_page_end = RING_SLOT_SIZE - *argument % RING_SLOT_SIZE;
    enum capture capture = *argument ? work->rule->captures[at] : CAPTURE_NOTHING;
    if (capture == CAPTURE_STRING)
        send_string(work->thread, at, *argument);
    else if (capture == CAPTURE_INPUT)
        send_bytes(work->thread, at, *argument, argument[1]);
    else if (capture == CAPTURE_OUTPUT && work->result >= 0)
        send_bytes(work->thread, at, *argument, work->result);
    else if (capture == CAPTURE_STRUCT)
        send_bytes(work->thread, at, *argument,
                   read_user_word(*argument + CAPTURED_BYTES) || to_page_end > CAPTURED_BYTES ? CAPTURED_BYTES
                                                                                              : to_page_end);
    return 0;
}

/* The list is the second argument of execve, and the third of execveat. */
static long send_listed_string(__u32 index, struct capturing *work)
{
    int is_second = work->rule->captures[1] == CAPTURE_STRINGS;
    const __u64 *arguments = work->thread->syscall.arguments;
    __u64 address = read_user_word((is_second ? arguments[1] : arguments[2]) + index * sizeof address);
    if (address)
        send_string(work->thread, is_second ? 1 : 2, address);
    return !address;
}

static __noinline int send_arguments(const struct thread_state *thread, const struct probe_rule *rule, __s64 result)
{
    struct capturing work = {thread, rule, result};
    bpf_loop(CALL_ARGUMENTS, send_argument, &work, 0);
    if (rule->flags & PROBE_EXECUTES)
        bpf_loop(CAPTURED_STRINGS, send_listed_string, &work, 0);
    return 0;
}

static __noinline int send_call(const struct pending_call *call, __u64 end_ns, __s64 result, __u32 is_span)
{
    struct call_event *event = bpf_ringbuf_reserve(&events, sizeof *event, 0);
    if (!event) {
        count_loss(LOST_EVENTS);
        return 0;
    }
    event->header = (struct event_header){end_ns, EVENT_CALL, call->serial, call->pid, call->tid};
    event->start_ns = call->start_ns;
    __builtin_memcpy(event->arguments, call->arguments, sizeof event->arguments);
    event->file = call->file;
    event->result = result;
    event->probe = call->probe;
    event->flags = call->flags;
    event->is_span = is_span;
    end_event(event);
    return 0;
}
