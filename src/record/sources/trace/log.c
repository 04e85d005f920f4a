#include "record/sources/trace/log.h"

#include <fcntl.h>
#include <netinet/in.h>

#include "base/cursor.h"
#include "base/number_format.h"
#include "record/sources/trace/constants.h"
#include "record/sources/trace/syscalls.h"
#include "render/text/text.h"

/* Memory whose call was lost is never asked for. */
enum { MAX_WAITING_CAPTURES = 1 << 16, FLUSH_BYTES = 1 << 16, SHOWN_REGISTERS = 3 };

/* The memory that was read for a call: each piece is a `struct captured_piece`, and then its bytes. */
struct captured_piece {
    uint32_t argument, size;
};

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

/* Takes the next piece of this argument from `rest`. */
static bool next_piece(struct slice *rest, unsigned argument, struct slice *bytes)
{
    for (struct captured_piece piece; rest->size >= sizeof piece;) {
        memcpy(&piece, rest->data, sizeof piece);
        *bytes = slice_take(slice_skip(*rest, sizeof piece), piece.size);
        *rest = slice_skip(*rest, sizeof piece + piece.size);
        if (piece.argument == argument)
            return true;
    }
    return false;
}

static void append_quoted(struct buffer *out, struct slice text)
{
    static const char escapes[128] = {
        ['"'] = '"', ['\\'] = '\\', ['\n'] = 'n', ['\t'] = 't', ['\r'] = 'r', ['\0'] = '0'};
    buffer_append_char(out, '"');
    while (text.size) {
        const char *start = text.data;
        int32_t character = text_next_character(&text);
        if (character >= 0 && character < 128 && escapes[character])
            buffer_append(out, (char[]){'\\', escapes[character]}, 2);
        else
            text_append_escaped(out, slice_between(start, text.data));
    }
    buffer_append_char(out, '"');
}

/* In decimal if it is small, and else as an address. */
static void append_register(struct buffer *out, uint64_t value)
{
    if ((int64_t)value >= INT32_MIN && (int64_t)value <= INT32_MAX)
        buffer_append_i64(out, (int64_t)value);
    else
        buffer_printf(out, "%#llx", (unsigned long long)value);
}

static void append_address(struct buffer *out, struct slice bytes)
{
    union {
        struct sockaddr_in in;
        struct sockaddr_in6 in6;
    } address = {.in6 = {0}};
    memcpy(&address, bytes.data, MIN(bytes.size, sizeof address));
    CLEANUP(buffer_deinit) struct buffer path = {0};
    if (address.in.sin_family == AF_INET) {
        append_internet_address(out, AF_INET, &address.in.sin_addr, ntohs(address.in.sin_port));
    } else if (address.in.sin_family == AF_INET6) {
        append_internet_address(out, AF_INET6, &address.in6.sin6_addr, ntohs(address.in6.sin6_port));
    } else if (address.in.sin_family == AF_UNIX) {
        append_unix_address(&path, slice_skip(bytes, sizeof address.in.sin_family));
        append_quoted(out, buffer_slice(&path));
    } else {
        constants_append(out, 'D', address.in.sin_family);
    }
}

static void append_strings(struct buffer *out, struct slice captured, unsigned index)
{
    size_t count = 0;
    for (struct slice bytes; next_piece(&captured, index, &bytes); count++) {
        buffer_append_string(out, count ? ", " : "[");
        append_quoted(out, bytes);
    }
    buffer_append_string(out, count == CAPTURED_STRINGS ? ", ...]" : "]");
}

/* False if the memory was not read, or the call has not filled it. */
static bool append_memory(struct buffer *out, char letter, const struct call_event *call, unsigned index,
                          struct slice captured)
{
    struct slice rest = captured, bytes;
    if (!next_piece(&rest, index, &bytes) || (strchr("Ap", letter) && call->result < 0))
        return false;
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    if (letter == 's' || letter == 'b' || letter == 'B') {
        size_t shown = letter == 's' ? LONG_TEXT : SHOWN_BUFFER_BYTES;
        append_quoted(out, slice_take(bytes, shown));
        buffer_append_string(out, bytes.size > shown || bytes.size == LONG_TEXT - 1 ? "..." : "");
    } else if (letter == 'v') {
        append_strings(out, captured, index);
    } else if (letter == 't') {
        int64_t seconds = (int64_t)cursor_u64(&cursor);
        buffer_printf(out, "%lld.%09llds", (long long)seconds, (long long)cursor_u64(&cursor));
    } else if (letter == 'p') {
        int first = (int)cursor_u32(&cursor);
        buffer_printf(out, "[%d, %d]", first, (int)cursor_u32(&cursor));
    } else {
        append_address(out, bytes);
    }
    return true;
}

static void append_file(struct buffer *out, struct slice file)
{
    if (!file.size)
        return;
    buffer_append_char(out, '<');
    text_append_escaped(out, file);
    buffer_append_char(out, '>');
}

static void append_argument(struct buffer *out, char letter, const struct call_event *call, unsigned index,
                            struct slice captured)
{
    uint64_t value = call->arguments[index];
    if (strchr("svbBaAtp", letter)) {
        if (!append_memory(out, letter, call, index, captured))
            buffer_printf(out, value ? "%#llx" : "NULL", (unsigned long long)value);
    } else if (letter == 'e' && (int)value == AT_FDCWD) {
        buffer_append_string(out, "AT_FDCWD");
    } else if (strchr("defl", letter)) {
        buffer_append_i64(out, letter == 'l' ? (int64_t)value : (int)value);
    } else if (letter == 'u') {
        buffer_append_u64(out, value);
    } else if (letter == 'm') {
        buffer_printf(out, "%#o", (unsigned)value);
    } else if (letter == 'x') {
        buffer_printf(out, "%#llx", (unsigned long long)value);
    } else {
        constants_append(out, letter, value);
    }
}

static void append_result(struct buffer *out, const struct call_event *call)
{
    if (call->flags & SUM_UNFINISHED)
        buffer_append_char(out, '?');
    else if (call->result < 0 && call->result >= -MAX_ERRNO)
        buffer_printf(out, "-1 %s", error_number_name((unsigned)-call->result).text);
    else
        buffer_printf(out, syscall_returns_address(call->probe) ? "%#llx" : "%lld", call->result);
}

/* Appends `3</etc/passwd>, "root:x"..., 4096) = 1024`. `file` is the name of the call's file, or empty. */
static void append_syscall(struct buffer *out, const struct call_event *call, struct slice captured, struct slice file)
{
    const char *signature = syscall_signature(call->probe) ?: "xxxxxx";
    for (unsigned i = 0; signature[i]; i++) {
        /* A mode means something only to a call that may create the file. */
        if (i && signature[i - 1] == 'O' && !(call->arguments[i - 1] & (O_CREAT | (O_TMPFILE & ~O_DIRECTORY))))
            break;
        buffer_append_string(out, i ? ", " : "");
        append_argument(out, signature[i], call, i, captured);
        append_file(out, signature[i] == 'f' ? file : SLICE(""));
    }
    buffer_append_string(out, ") = ");
    append_result(out, call);
    append_file(out, strchr(signature, 'f') ? SLICE("") : file);
}

static void append_field(struct buffer *out, const struct tracepoint_field *field, struct slice record)
{
    struct slice bytes = slice_take(slice_skip(record, field->offset), field->size);
    uint64_t value = 0;
    memcpy(&value, bytes.data, MIN(bytes.size, sizeof value));
    if (field->type == FIELD_STRING)
        bytes = slice_take(slice_skip(record, value & UINT16_MAX), value >> 16);
    unsigned spare_bits = field->type == FIELD_NUMBER ? 64 - 8 * field->size : 0;
    if (field->type == FIELD_STRING || field->type == FIELD_CHARACTERS)
        append_quoted(out, slice_take(bytes, strnlen(bytes.data, bytes.size)));
    else if (field->type == FIELD_BYTES)
        buffer_append_hex(out, bytes.data, MIN(bytes.size, SHOWN_BUFFER_BYTES));
    else if (field->type == FIELD_POINTER)
        buffer_printf(out, "%#llx", (unsigned long long)value);
    else if (field->is_signed)
        buffer_append_i64(out, (int64_t)(value << spare_bits) >> spare_bits);
    else
        buffer_append_u64(out, value);
}

/* Appends `prev_comm="sh", prev_pid=12`. */
static void append_tracepoint_fields(struct buffer *out, const struct tracepoint *tracepoint, struct slice captured)
{
    struct slice record;
    if (!next_piece(&captured, 0, &record))
        return;
    vector_for_each (field, &tracepoint->fields) {
        buffer_printf(out, "%s%s=", field > tracepoint->fields.items ? ", " : "", field->name);
        append_field(out, field, record);
    }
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
