#include "formats/import/perf_data/header.h"

#include <inttypes.h>

#include "base/shell.h"
#include "profile/builder.h"
#include "unwind/cpu.h"

enum {
    FEATURE_BUILD_IDS = 2,
    FEATURE_HOST = 3,
    FEATURE_KERNEL_RELEASE = 4,
    FEATURE_ARCHITECTURE = 6,
    FEATURE_CPU_COUNT = 7,
    FEATURE_COMMAND = 11,
    FEATURE_EVENT_NAMES = 12,
};

enum { BUILD_ID_BYTES = 20, BUILD_ID_HAS_SIZE = 1 << 15, UPDATE_NAME = 2 };

void perf_data_header_deinit(struct perf_data_header *header)
{
    vector_deinit(&header->events);
    u64_map_deinit(&header->event_of_id);
    u64_map_deinit(&header->build_ids);
}

/* For files that do not name their events. */
static char *name_from_attributes(const struct perf_event_attr *attributes)
{
    static const char *const hardware[] = {"cycles",   "instructions",  "cache-references", "cache-misses",
                                           "branches", "branch-misses", "bus-cycles"};
    static const char *const software[] = {"cpu-clock",      "task-clock",   "page-faults", "context-switches",
                                           "cpu-migrations", "minor-faults", "major-faults"};
    uint32_t number = (uint32_t)attributes->config; /* the upper half tells a hybrid CPU's core type */
    if (attributes->type == PERF_TYPE_HARDWARE && number < ARRAY_COUNT(hardware))
        return memory_copy_string(hardware[number]);
    if (attributes->type == PERF_TYPE_SOFTWARE && number < ARRAY_COUNT(software))
        return memory_copy_string(software[number]);
    return string_printf("event-%u-0x%" PRIx64, attributes->type, (uint64_t)attributes->config);
}

void perf_data_header_add_event(struct perf_data_header *header, struct slice attributes, struct cursor ids)
{
    /* The structure has grown with the kernel, and fields that a file lacks are zero. */
    struct perf_event_attr known = {0};
    memcpy(&known, attributes.data, MIN(attributes.size, sizeof known));
    AUTO_FREE char *name = name_from_attributes(&known);
    while (cursor_remaining(&ids) >= sizeof(uint64_t))
        u64_map_insert(&header->event_of_id, cursor_u64(&ids))->value = header->events.count;
    vector_push(&header->events, (struct perf_data_event){perf_layout_from(&known),
                                                          profile_intern_string(header->profile, name), known.inherit});
}

struct perf_data_event *perf_data_header_event(const struct perf_data_header *header, uint64_t id)
{
    const struct u64_entry *entry = id ? u64_map_find(&header->event_of_id, id) : NULL;
    return header->events.count ? &header->events.items[entry ? entry->value : 0] : NULL;
}

struct perf_data_event *perf_data_header_event_of(const struct perf_data_header *header, struct slice record)
{
    return perf_data_header_event(header,
                                  header->events.count ? perf_record_id(&header->events.items[0].layout, record) : 0);
}

/* A file that was cut short has lost its features, and older streams have none. */
const struct unwind_cpu *perf_data_header_cpu(const struct perf_data_header *header)
{
    if (header->profile->run.architecture)
        return unwind_cpu_named(profile_slice(header->profile, header->profile->run.architecture));
    vector_for_each (event, &header->events)
        if (event->layout.sample_type & PERF_SAMPLE_STACK_USER)
            return unwind_cpu_of_perf_mask(event->layout.user_register_mask) ?: NATIVE_CPU;
    return NATIVE_CPU;
}

/* Its length comes first, and counts the NULs that pad it. */
static struct slice read_text(struct cursor *cursor)
{
    struct slice padded = cursor_slice(cursor, cursor_u32(cursor));
    return slice_take(padded, strnlen(padded.data, padded.size));
}

static void read_event_names(struct perf_data_header *header, struct cursor *cursor)
{
    uint32_t count = cursor_u32(cursor), attributes_size = cursor_u32(cursor);
    for (uint32_t i = 0; i < count && !cursor->failed; i++) {
        cursor_skip(cursor, attributes_size);
        uint64_t id_count = cursor_u32(cursor);
        struct slice name = read_text(cursor);
        struct cursor ids = cursor_sub(cursor, id_count * sizeof(uint64_t));
        const struct u64_entry *entry = id_count ? u64_map_find(&header->event_of_id, cursor_u64(&ids)) : NULL;
        size_t event = entry ? entry->value : i;
        if (name.size && event < header->events.count)
            header->events.items[event].name = profile_intern(header->profile, name);
    }
}

static void read_event_update(struct perf_data_header *header, struct cursor *body)
{
    uint64_t kind = cursor_u64(body);
    struct perf_data_event *event = perf_data_header_event(header, cursor_u64(body));
    if (event && kind == UPDATE_NAME)
        event->name = profile_intern(header->profile, cursor_string(body));
}

static void read_build_id(struct perf_data_header *header, struct cursor *record)
{
    cursor_u32(record);
    uint16_t misc = cursor_u16(record), size = cursor_u16(record);
    struct cursor body = cursor_sub(record, size - sizeof(struct perf_event_header));
    cursor_u32(&body); /* the machine's pid */
    struct slice build_id = cursor_slice(&body, BUILD_ID_BYTES);
    uint8_t stated_size = (uint8_t)cursor_u32(&body);
    struct slice path = cursor_string(&body);
    if (body.failed) {
        cursor_fail(record);
        return;
    }
    if (misc & BUILD_ID_HAS_SIZE)
        build_id = slice_take(build_id, stated_size);
    else /* a shorter one is padded */
        while (build_id.size && memcmp(build_id.data + build_id.size - 4, "\0\0\0", 4) == 0)
            build_id.size -= 4;
    u64_map_insert(&header->build_ids, hash_bytes(path.data, path.size))->value =
        profile_intern(header->profile, build_id);
}

struct slice perf_data_header_build_id(const struct perf_data_header *header, struct slice path)
{
    const struct u64_entry *entry = u64_map_find(&header->build_ids, hash_bytes(path.data, path.size));
    return profile_slice(header->profile, entry ? (string_id)entry->value : 0);
}

static string_id read_command(struct profile *profile, struct cursor *cursor)
{
    CLEANUP(buffer_deinit) struct buffer command = {0};
    for (uint32_t left = cursor_u32(cursor); left && !cursor->failed; left--) {
        struct slice text = read_text(cursor);
        if (command.size)
            buffer_append_char(&command, ' ');
        shell_append_word(&command, text);
    }
    return profile_intern(profile, buffer_slice(&command));
}

void perf_data_header_read_feature(struct perf_data_header *header, uint64_t feature, struct cursor *cursor)
{
    struct profile *profile = header->profile;
    struct run *run = &profile->run;
    switch (feature) {
    case FEATURE_BUILD_IDS:
        while (cursor_remaining(cursor))
            read_build_id(header, cursor);
        break;
    case FEATURE_HOST:
        run->host = profile_intern(profile, read_text(cursor));
        break;
    case FEATURE_KERNEL_RELEASE:
        run->kernel_release = profile_intern(profile, read_text(cursor));
        break;
    case FEATURE_ARCHITECTURE:
        run->architecture = profile_intern(profile, read_text(cursor));
        break;
    case FEATURE_CPU_COUNT:
        cursor_u32(cursor); /* those present; then those online */
        run->cpu_count = cursor_u32(cursor);
        break;
    case FEATURE_COMMAND:
        run->command = read_command(profile, cursor);
        break;
    case FEATURE_EVENT_NAMES:
        read_event_names(header, cursor);
        break;
    default:
        break;
    }
}

static void read_attributes(struct perf_data_header *header, struct cursor *body)
{
    struct cursor ahead = *body;
    cursor_u32(&ahead);
    uint32_t size = cursor_u32(&ahead);
    struct slice attributes = cursor_slice(body, size ? size : PERF_ATTR_SIZE_VER0);
    perf_data_header_add_event(header, attributes, *body);
}

bool perf_data_header_read_record(struct perf_data_header *header, struct slice record)
{
    struct cursor whole = cursor_over(record.data, record.size), body = whole;
    uint32_t type = (uint32_t)cursor_u64(&body);
    if (type == PERF_DATA_ATTRIBUTES) {
        read_attributes(header, &body);
    } else if (type == PERF_DATA_BUILD_ID) {
        read_build_id(header, &whole);
    } else if (type == PERF_DATA_EVENT_UPDATE) {
        read_event_update(header, &body);
    } else if (type == PERF_DATA_FEATURE) {
        uint64_t feature = cursor_u64(&body);
        if (cursor_remaining(&body))
            perf_data_header_read_feature(header, feature, &body);
    }
    return !whole.failed && !body.failed;
}
