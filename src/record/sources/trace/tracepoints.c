#include "record/sources/trace/tracepoints.h"

#include <errno.h>
#include <fnmatch.h>
#include <glob.h>
#include <unistd.h>

#include "base/file.h"
#include "query/names/candidates.h"

enum { MAX_FORMAT_BYTES = 1 << 20 };

static struct error *find_events_folder(const char **folder)
{
    static const char *const folders[] = {"/sys/kernel/tracing/events", "/sys/kernel/debug/tracing/events"};
    for (size_t i = 0; i < ARRAY_COUNT(folders); i++) {
        *folder = folders[i];
        if (access(*folder, R_OK | X_OK) == 0)
            return NULL;
        if (errno == EACCES && i == 0)
            return error_advise(error_from_system(errno, "--tracepoint cannot read %s", *folder), "Run sear as root.");
    }
    return error_advise(error_create(ERROR_UNSUPPORTED, "--tracepoint needs tracefs, which is not mounted"),
                        access("/sys/kernel/tracing", F_OK) == 0
                            ? "sudo mount -t tracefs tracefs /sys/kernel/tracing"
                            : "This kernel lacks CONFIG_FTRACE, or /sys is hidden.");
}

static uint16_t number_after(struct slice line, const char *key)
{
    const char *at = slice_find(line, key);
    return at ? (uint16_t)strtoul(at + strlen(key), NULL, 10) : 0;
}

/* "field:char prev_comm[16]; offset:8; size:16; signed:0;" */
static void add_field(struct tracepoint *tracepoint, struct slice line)
{
    struct slice rest = line, declaration;
    slice_split(&rest, ';', &declaration);
    const char *space = slice_find_last(declaration, ' ');
    struct slice name = space ? slice_between(space + 1, declaration.data + declaration.size) : declaration;
    /* Newer kernels describe a copy of what a system call's pointer leads to, but give BPF none. */
    bool is_copy = slice_starts_with(name, "__") && slice_ends_with(name, "_val");
    if (slice_starts_with(name, "common_") || slice_is(name, "__syscall_nr") || is_copy)
        return;
    struct tracepoint_field field = {.offset = number_after(line, "offset:"),
                                     .size = number_after(line, "\tsize:"),
                                     .is_signed = number_after(line, "signed:")};
    const char *bracket = slice_find(name, "[");
    bool is_text = slice_find(declaration, "char");
    if (slice_find(declaration, "__data_loc"))
        field.type = is_text ? FIELD_STRING : FIELD_BYTES;
    else if (bracket || field.size > sizeof(uint64_t) || !field.size || slice_find(declaration, "__rel_loc"))
        field.type = is_text && bracket ? FIELD_CHARACTERS : FIELD_BYTES;
    else if (slice_find(declaration, "*"))
        field.type = FIELD_POINTER;
    field.name = memory_copy_text(name.data, bracket ? (size_t)(bracket - name.data) : name.size);
    vector_push(&tracepoint->fields, field);
}

static struct error *read_format(struct tracepoint *tracepoint, const char *path)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    TRY(file_read(path, MAX_FORMAT_BYTES, &text));
    for (struct slice rest = slice_from_string(buffer_string(&text)), line; slice_split(&rest, '\n', &line);) {
        line = slice_trim(line);
        if (slice_starts_with(line, "ID: "))
            slice_to_u64(slice_skip(line, strlen("ID: ")), 10, &tracepoint->id);
        else if (slice_starts_with(line, "field:"))
            add_field(tracepoint, line);
    }
    return NULL;
}

struct error *tracepoints_find(struct slice pattern, tracepoint_list *found)
{
    const char *folder;
    TRY(find_events_folder(&folder));
    AUTO_FREE char *wanted = string_printf("%s%.*s", slice_find(pattern, ":") ? "" : "*:", SLICE_ARGUMENTS(pattern));
    AUTO_FREE char *all = string_printf("%s/*/*/", folder);
    CLEANUP(globfree) glob_t listing = {0};
    glob(all, 0, NULL, &listing);
    CLEANUP(candidates_deinit) struct candidates candidates;
    candidates_init(&candidates, pattern);
    size_t first = found->count;
    for (size_t i = 0; i < listing.gl_pathc; i++) {
        struct slice rest = slice_skip(slice_from_string(listing.gl_pathv[i]), strlen(folder) + 1), group, event;
        /* The tracer's own events take no program. */
        if (!slice_split(&rest, '/', &group) || !slice_split(&rest, '/', &event) || slice_is(group, "ftrace"))
            continue;
        AUTO_FREE char *name = string_printf("%.*s:%.*s", SLICE_ARGUMENTS(group), SLICE_ARGUMENTS(event));
        if (fnmatch(wanted, name, 0) != 0) {
            candidates_offer(&candidates, slice_find(pattern, ":") ? slice_from_string(name) : event);
            continue;
        }
        AUTO_FREE char *format = string_printf("%sformat", listing.gl_pathv[i]);
        vector_push(found, (struct tracepoint){memory_copy_string(name)});
        TRY(read_format(vector_last(found), format));
    }
    if (found->count > first)
        return NULL;
    return candidates_advise(
        &candidates, error_create(ERROR_FAILED, "this kernel has no tracepoint '%.*s'", SLICE_ARGUMENTS(pattern)),
        "It has:", "The nearest are:");
}

void tracepoint_deinit(struct tracepoint *tracepoint)
{
    vector_for_each (field, &tracepoint->fields)
        memory_free(field->name);
    vector_deinit(&tracepoint->fields);
    memory_free(tracepoint->name);
}

uint64_t tracepoint_id(const char *path)
{
    const char *folder;
    CLEANUP(tracepoint_deinit) struct tracepoint tracepoint = {0};
    struct error *error = find_events_folder(&folder);
    AUTO_FREE char *format = string_printf("%s/%s/format", folder, path);
    error_destroy(error ?: read_format(&tracepoint, format));
    return tracepoint.id;
}

struct error *tracepoint_make_rule(const struct tracepoint *tracepoint, unsigned binned_field, struct probe_rule *rule)
{
    CLEANUP(buffer_deinit) struct buffer numbers = {0};
    vector_for_each (field, &tracepoint->fields) {
        size_t index = (size_t)(field - tracepoint->fields.items);
        rule->record_size = MAX(rule->record_size, field->offset + field->size);
        if (field->type == FIELD_STRING)
            rule->last_string_at = field->offset;
        if (field->type > FIELD_POINTER || index >= CALL_ARGUMENTS)
            continue;
        buffer_printf(&numbers, "%sarg%zu (%s)", numbers.size ? ", " : "", index, field->name);
        if (index + 1 == binned_field) {
            rule->field_at = field->offset;
            rule->field_size = (uint8_t)field->size;
            rule->field_is_signed = field->is_signed;
        }
    }
    if (!binned_field || rule->field_size)
        return NULL;
    return error_advise(error_create(ERROR_USAGE, "arg%u of %s is not a number", binned_field - 1, tracepoint->name),
                        "Its numbers are: %s.", numbers.size ? buffer_string(&numbers) : "none");
}
