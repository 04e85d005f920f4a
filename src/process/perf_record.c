#include "process/perf_record.h"

#include <sys/sysmacros.h>

#include "base/cursor.h"
#include "unwind/cpu.h"

#define TRAILER_FIELDS                                                                                                 \
    (PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU |                   \
     PERF_SAMPLE_IDENTIFIER)

/* Records from this type on are perf's own, and have no trailer. */
enum { FIRST_USER_TYPE = 64, MAX_BUILD_ID_BYTES = 20 };

/* Newer than some systems' headers. */
enum { FORMAT_LOST = 1 << 4, BRANCH_HARDWARE_INDEX = 1 << 17, BRANCH_COUNTERS = 1 << 19 };

enum { WORD = sizeof(uint64_t), FORMAT_TIMES = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING };

struct perf_layout perf_layout_from(const struct perf_event_attr *attributes)
{
    return (struct perf_layout){
        .sample_type = attributes->sample_type,
        .read_format = attributes->read_format,
        .branch_sample_type = attributes->branch_sample_type,
        .user_register_mask = attributes->sample_regs_user,
        .fixed_period = attributes->freq || !attributes->sample_period ? 1 : attributes->sample_period,
        .sample_id_all = attributes->sample_id_all,
        .cpu = NATIVE_CPU,
    };
}

static size_t bytes_for(uint64_t fields)
{
    return WORD * (size_t)__builtin_popcountll(fields);
}

static size_t fields_size(const struct perf_layout *layout, uint64_t fields)
{
    return bytes_for(layout->sample_type & fields);
}

/* The next word if the layout has this field, else 0. */
static uint64_t read_field(const struct perf_layout *layout, struct cursor *cursor, uint64_t field)
{
    return layout->sample_type & field ? cursor_u64(cursor) : 0;
}

/* `before` are the fields that precede it in a sample, and `after` those that follow it in another record's trailer. */
static uint64_t peek_field(const struct perf_layout *layout, struct slice bytes, uint64_t before, uint64_t after)
{
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    uint32_t type = cursor_u32(&cursor);
    if (type == PERF_RECORD_SAMPLE)
        cursor_seek(&cursor, sizeof(struct perf_event_header) + fields_size(layout, before));
    else if (layout->sample_id_all && type < FIRST_USER_TYPE)
        cursor_seek(&cursor, bytes.size - fields_size(layout, after) - sizeof(uint64_t));
    else
        return 0;
    return cursor_u64(&cursor);
}

int64_t perf_record_time(const struct perf_layout *layout, struct slice bytes)
{
    if (!(layout->sample_type & PERF_SAMPLE_TIME))
        return 0;
    return (int64_t)peek_field(layout, bytes, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
                               TRAILER_FIELDS & ~(PERF_SAMPLE_TID | PERF_SAMPLE_TIME));
}

uint64_t perf_record_id(const struct perf_layout *layout, struct slice bytes)
{
    if (layout->sample_type & PERF_SAMPLE_IDENTIFIER)
        return peek_field(layout, bytes, 0, 0);
    if (!(layout->sample_type & PERF_SAMPLE_ID))
        return 0;
    return peek_field(layout, bytes, PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
                      PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU);
}

static void read_task(struct cursor *cursor, struct task_moment *at)
{
    at->pid = cursor_u32(cursor);
    at->tid = cursor_u32(cursor);
}

static void read_trailer(const struct perf_layout *layout, struct cursor *cursor, struct perf_record *record)
{
    if (layout->sample_type & PERF_SAMPLE_TID)
        read_task(cursor, &record->at);
    record->at.time_ns = (int64_t)read_field(layout, cursor, PERF_SAMPLE_TIME);
    record->id = read_field(layout, cursor, PERF_SAMPLE_ID);
    read_field(layout, cursor, PERF_SAMPLE_STREAM_ID);
    record->cpu = (uint32_t)read_field(layout, cursor, PERF_SAMPLE_CPU);
    if (layout->sample_type & PERF_SAMPLE_IDENTIFIER)
        record->id = cursor_u64(cursor);
}

static void read_file_identity(struct cursor *cursor, uint16_t misc, struct map_event *map)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = (uint8_t)cursor_u32(cursor);
        map->build_id = slice_take(cursor_slice(cursor, MAX_BUILD_ID_BYTES), size);
        return;
    }
    uint32_t major = cursor_u32(cursor), minor = cursor_u32(cursor);
    map->device = makedev(major, minor);
    map->inode = cursor_u64(cursor);
    map->inode_generation = cursor_u64(cursor);
}

static void read_map(struct cursor *cursor, struct perf_record *record)
{
    read_task(cursor, &record->at);
    record->map.start = cursor_u64(cursor);
    record->map.size = cursor_u64(cursor);
    record->map.file_offset = cursor_u64(cursor);
    if (record->type == PERF_RECORD_MMAP2) {
        read_file_identity(cursor, record->misc, &record->map);
        cursor_u64(cursor); /* protection and flags */
    }
    record->map.path = cursor_string(cursor);
}

static void read_fork_or_exit(struct cursor *cursor, struct perf_record *record)
{
    record->at.pid = cursor_u32(cursor);
    record->other.pid = cursor_u32(cursor);
    record->at.tid = cursor_u32(cursor);
    record->other.tid = cursor_u32(cursor);
    int64_t time_ns = (int64_t)cursor_u64(cursor);
    if (!record->at.time_ns)
        record->at.time_ns = time_ns;
}

static const void *read_array(struct cursor *cursor, uint64_t count, size_t item_size)
{
    return cursor_bytes(cursor, count <= UINT32_MAX ? count * item_size : UINT64_MAX);
}

static size_t counter_size(const struct perf_layout *layout)
{
    return WORD + bytes_for(layout->read_format & (PERF_FORMAT_ID | FORMAT_LOST));
}

/* The values that `read_format` describes. */
static struct slice read_counters(const struct perf_layout *layout, struct cursor *cursor)
{
    const char *start = (const char *)cursor->position;
    uint64_t count = layout->read_format & PERF_FORMAT_GROUP ? cursor_u64(cursor) : 1;
    cursor_skip(cursor, bytes_for(layout->read_format & FORMAT_TIMES));
    read_array(cursor, count, counter_size(layout));
    return slice_between(start, (const char *)cursor->position);
}

bool perf_counter_at(const struct perf_layout *layout, struct slice counters, size_t index,
                     struct perf_counter *counter)
{
    struct cursor cursor = cursor_over(counters.data, counters.size);
    bool grouped = layout->read_format & PERF_FORMAT_GROUP;
    size_t times = bytes_for(layout->read_format & FORMAT_TIMES);
    if (index >= (grouped ? cursor_u64(&cursor) : 1))
        return false;
    cursor_skip(&cursor, grouped ? times + index * counter_size(layout) : 0);
    counter->value = cursor_u64(&cursor);
    cursor_skip(&cursor, grouped ? 0 : times);
    counter->id = layout->read_format & PERF_FORMAT_ID ? cursor_u64(&cursor) : 0;
    return !cursor.failed;
}

/* Markers divide a chain into the kernel's part, the user's and others, such as a guest's. */
static void read_call_chain(struct cursor *cursor, bool in_kernel, struct sample *sample)
{
    uint64_t count = cursor_u64(cursor);
    const char *words = read_array(cursor, count, WORD);
    struct call_chain *part = in_kernel ? &sample->kernel_chain : &sample->user_chain;
    for (size_t i = 0; words && i < count; i++) {
        uint64_t word;
        memcpy(&word, words + i * WORD, WORD);
        if (word >= (uint64_t)PERF_CONTEXT_MAX) {
            part = word == (uint64_t)PERF_CONTEXT_KERNEL ? &sample->kernel_chain
                   : word == (uint64_t)PERF_CONTEXT_USER ? &sample->user_chain
                                                         : NULL;
            if (part && part->count)
                part = NULL;
        } else if (part && !part->count++) {
            part->addresses = words + i * WORD;
        }
    }
}

static void skip_branches(const struct perf_layout *layout, struct cursor *cursor)
{
    uint64_t count = cursor_u64(cursor);
    cursor_skip(cursor, bytes_for(layout->branch_sample_type & BRANCH_HARDWARE_INDEX));
    read_array(cursor, count, 3 * WORD + bytes_for(layout->branch_sample_type & BRANCH_COUNTERS));
}

static void read_user_state(const struct perf_layout *layout, struct cursor *cursor, struct perf_sample *parsed)
{
    struct sample *sample = &parsed->sample;
    uint64_t abi = read_field(layout, cursor, PERF_SAMPLE_REGS_USER);
    const void *values = abi ? cursor_bytes(cursor, bytes_for(layout->user_register_mask)) : NULL;
    if (!(layout->sample_type & PERF_SAMPLE_STACK_USER))
        return;

    uint64_t size = cursor_u64(cursor);
    const void *stack = cursor_bytes(cursor, size);
    uint64_t used = size ? cursor_u64(cursor) : 0;
    if (!values || cursor->failed || abi != PERF_SAMPLE_REGS_ABI_64 || !layout->cpu) {
        sample->user_state_missing = !sample->user_chain.count;
        return;
    }
    registers_from_perf(&sample->registers, layout->cpu, layout->user_register_mask, values);
    if (registers_has(&sample->registers, layout->cpu->sp)) {
        parsed->segment = (struct stack_segment){sample->registers.values[layout->cpu->sp], stack, MIN(used, size)};
        sample->segments = &parsed->segment;
        sample->segment_count = 1;
    }
}

static void read_sample(const struct perf_layout *layout, struct cursor *cursor, struct perf_record *record)
{
    struct perf_sample *parsed = &record->sample;
    uint64_t type = layout->sample_type;
    record->id = read_field(layout, cursor, PERF_SAMPLE_IDENTIFIER);
    parsed->address = read_field(layout, cursor, PERF_SAMPLE_IP);
    uint64_t task = read_field(layout, cursor, PERF_SAMPLE_TID);
    record->at = (struct task_moment){(uint32_t)task, task >> 32, read_field(layout, cursor, PERF_SAMPLE_TIME)};
    read_field(layout, cursor, PERF_SAMPLE_ADDR);
    if (type & PERF_SAMPLE_ID)
        record->id = cursor_u64(cursor);
    parsed->stream_id = read_field(layout, cursor, PERF_SAMPLE_STREAM_ID);
    record->cpu = (uint32_t)read_field(layout, cursor, PERF_SAMPLE_CPU);
    parsed->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(cursor) : layout->fixed_period;

    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    bool in_kernel = mode == PERF_RECORD_MISC_KERNEL;
    if (type & PERF_SAMPLE_READ)
        parsed->counters = read_counters(layout, cursor);
    if (type & PERF_SAMPLE_CALLCHAIN)
        read_call_chain(cursor, in_kernel, &parsed->sample);
    if (type & PERF_SAMPLE_RAW)
        parsed->raw = cursor_slice(cursor, cursor_u32(cursor));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(layout, cursor);
    read_user_state(layout, cursor, parsed);

    struct call_chain *leaf = in_kernel ? &parsed->sample.kernel_chain : &parsed->sample.user_chain;
    if (!leaf->count && (type & PERF_SAMPLE_IP))
        *leaf = (struct call_chain){&parsed->address, 1};
}

static void read_body(const struct perf_layout *layout, struct cursor *cursor, struct perf_record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        read_map(cursor, record);
        break;
    case PERF_RECORD_KSYMBOL:
        record->map.start = cursor_u64(cursor);
        record->map.size = cursor_u32(cursor);
        cursor_u32(cursor); /* type and flags */
        record->map.path = cursor_string(cursor);
        break;
    case PERF_RECORD_COMM:
        read_task(cursor, &record->at);
        record->name = cursor_string(cursor);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        read_fork_or_exit(cursor, record);
        break;
    case PERF_RECORD_SWITCH_CPU_WIDE:
        record->other.pid = cursor_u32(cursor);
        record->other.tid = cursor_u32(cursor);
        break;
    case PERF_RECORD_LOST:
        record->id = cursor_u64(cursor);
        record->lost = cursor_u64(cursor);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = cursor_u64(cursor);
        break;
    case PERF_RECORD_READ:
        read_task(cursor, &record->at);
        record->counters = read_counters(layout, cursor);
        break;
    default:
        break;
    }
}

bool perf_record_parse(const struct perf_layout *layout, struct slice bytes, struct perf_record *record)
{
    struct cursor cursor = cursor_over(bytes.data, bytes.size);
    memset(record, 0, sizeof *record);
    record->type = cursor_u32(&cursor);
    record->misc = cursor_u16(&cursor);
    cursor_u16(&cursor);
    if (record->type == PERF_RECORD_SAMPLE) {
        read_sample(layout, &cursor, record);
        return !cursor.failed;
    }

    /* The body is read last, since it tells whom the record is about, and the trailer who caused it. Records that perf
     * makes up for running processes may have too short a trailer, so the body is allowed to run into it. */
    size_t trailer_size = fields_size(layout, TRAILER_FIELDS);
    if (layout->sample_id_all && record->type < FIRST_USER_TYPE) {
        struct cursor trailer = cursor;
        cursor_skip(&trailer, cursor_remaining(&cursor) - trailer_size);
        read_trailer(layout, &trailer, record);
        if (trailer.failed)
            return false;
    }
    read_body(layout, &cursor, record);
    return !cursor.failed;
}

void perf_record_track(const struct perf_record *record, struct tracker *tracker)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        if (!(record->misc & PERF_RECORD_MISC_MMAP_DATA))
            tracker_map(tracker, record->at, &record->map);
        break;
    case PERF_RECORD_COMM:
        if (record->misc & PERF_RECORD_MISC_COMM_EXEC)
            tracker_exec(tracker, record->at, record->name);
        else
            tracker_rename(tracker, record->at, record->name);
        break;
    case PERF_RECORD_FORK:
        /* With this flag, perf made the record up for a process that was running, and its own mappings follow. */
        if (!(record->misc & PERF_RECORD_MISC_FORK_EXEC))
            tracker_fork(tracker, record->at, record->other.pid, record->other.tid);
        break;
    case PERF_RECORD_EXIT:
        tracker_exit(tracker, record->at);
        break;
    default:
        break;
    }
}
