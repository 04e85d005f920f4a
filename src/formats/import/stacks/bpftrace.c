/* bpftrace's maps that have stacks among their keys. A stack is a run of lines, leaf first; commas part the keys.
 *
 *     @name[bash,
 *         vfs_read+12
 *         ksys_read+95
 *     ]: 7
 */
#include <inttypes.h>

#include "formats/import/frames.h"
#include "formats/text/scan.h"

struct bpftrace_reader {
    struct import *import;
    string_id map; /* of the open entry; 0 between entries */
    struct row row;
    unsigned key_count;
    bool has_stack; /* if only an empty one */
    bool has_begun;

    size_t stack_start;        /* in the import's frames, of the stack being read */
    bool ends_in_kernel_entry; /* so far */
    struct slice histogram;    /* the metric whose buckets may follow, for `row`; or empty */
};

/* The outermost frames of kernel stacks. */
static const char *const kernel_entries[] = {"entry_SYS",      "asm_", "ret_from_fork", "el0", "secondary_startup",
                                             "common_startup", NULL};

/* With [ustack, kstack] the kernel's frames come last, though they are the inner ones. */
static void end_stack(struct bpftrace_reader *reader)
{
    u32_vector *frames = &reader->import->frames;
    if (reader->stack_start && reader->ends_in_kernel_entry) {
        for (size_t at = 0; at < reader->stack_start; at++)
            vector_push(frames, frames->items[at]);
        vector_remove(frames, 0, reader->stack_start);
    }
    reader->stack_start = frames->count;
    reader->ends_in_kernel_entry = false;
}

/* "name+12", "name+12@file.c:3" or "0x7f12"; in perf mode, "7f12 name+12 (module)". */
static struct error *read_frame(struct bpftrace_reader *reader, struct slice text)
{
    struct import *import = reader->import;
    struct foreign_frame frame = {.style = NAME_NATIVE};
    struct slice rest = text, first = text_take_word(&rest), module, source;
    uint64_t address;
    if (rest.size && first.size >= 4 && slice_to_u64(first, 16, &address)) {
        text = rest;
        if (text_take_last_group(&rest, &module) && slice_ends_with(rest, " ")) {
            frame.module = slice_is(module, "[unknown]") ? 0 : import_module(import, module);
            text = rest;
        }
    }
    text = slice_trim(text);
    text_take_prefix(&text, "[inlined] ");
    if (text_cut_last(text, "@", &rest, &source) && text_to_place(source, &frame.file, &frame.line))
        text = rest;
    frame.name = text_without_offset(text);
    if (text_to_address(frame.name, &address) || (first.size >= 12 && slice_to_u64(frame.name, 16, &address)))
        frame.name = SLICE(FRAME_UNKNOWN);
    reader->ends_in_kernel_entry = text_starts_with_any(frame.name, kernel_entries);
    reader->has_stack = true;
    return import_push_caller(import, import_frame(import, frame));
}

/* The first key that is text names the thread. The others become the labels key1, key2 and so on. */
static void read_keys(struct bpftrace_reader *reader, struct slice text)
{
    struct profile *profile = reader->import->profile;
    for (bool has_more = true; has_more;) {
        struct slice key = text;
        has_more = text_cut(text, ",", &key, &text);
        key = slice_trim(key);
        reader->has_stack |= !key.size;
        if (key.size && !reader->row.thread && !text_is_digits(key)) {
            reader->row.thread = import_thread(reader->import, key, 0, 0);
        } else if (key.size) {
            AUTO_FREE char *name = string_printf("key%u", ++reader->key_count);
            reader->row.labels = profile_intern_text_label(profile, reader->row.labels, slice_from_string(name), key);
        }
    }
}

/* A number; or stats(), "count 2, average 3, total 6"; or nothing, before the buckets of hist(). */
static struct error *end_entry(struct bpftrace_reader *reader, struct slice line, struct slice text)
{
    struct import *import = reader->import;
    struct slice name = slice_skip(profile_slice(import->profile, reader->map), 1);
    end_stack(reader);
    reader->row.stack = import_take_stack(import, 0);
    reader->map = 0;
    if (!reader->has_stack)
        return NULL;
    reader->has_begun = true;
    text_cut_last(text, "total ", NULL, &text);
    int64_t value = 0;
    bool is_negative = text_take_prefix(&text, "-");
    if (text.size ? !import_parse_count(reader->import, text, &value) : input_line_is_open(import->input)) {
        import_skip_line(import, line, "its value is not a number");
        return NULL;
    }
    name = name.size ? name : SLICE("samples");
    if (text.size)
        return import_add_count(import, name, reader->row, is_negative ? -value : value);
    reader->histogram = name;
    return NULL;
}

/* Takes "@name[" from the front of `text`, and gives "@name". */
static bool take_opening(struct slice *text, struct slice *map)
{
    struct slice rest;
    if (!slice_starts_with(*text, "@") || !text_cut(*text, "[", map, &rest) || slice_find(*map, " "))
        return false;
    *text = rest;
    return true;
}

static struct error *read_between_entries(struct bpftrace_reader *reader, struct slice line)
{
    struct slice before;
    int64_t count;
    /* "[4, 8)      12 |@@@@      |" */
    if (text_cut(line, " |", &before, NULL) && import_parse_count(reader->import, text_take_last_word(&before), &count))
        return reader->histogram.size ? import_add_count(reader->import, reader->histogram, reader->row, count) : NULL;
    if (slice_starts_with(slice_trim(line), "@"))
        reader->histogram.size = 0;
    else if (reader->has_begun)
        import_skip_line(reader->import, line, "not part of a map's entry");
    return NULL;
}

static struct error *read_line(struct bpftrace_reader *reader, struct slice line)
{
    struct slice text = slice_trim(line), map, keys, value;
    if (text_is_filler(text))
        return NULL;
    bool opens = take_opening(&text, &map);
    if (opens) {
        if (reader->map)
            import_skip_line(reader->import, line, "the entry above it has no value");
        reader->import->frames.count = 0;
        *reader = (struct bpftrace_reader){reader->import, profile_intern(reader->import->profile, map),
                                           .has_begun = reader->has_begun};
    }
    if (!reader->map)
        return read_between_entries(reader, line);
    if (!opens && text.data[0] != ',' && text.data[0] != ']')
        return read_frame(reader, text);
    end_stack(reader);
    bool closes = text_cut_last(text, "]:", &keys, &value);
    read_keys(reader, closes ? keys : text);
    return closes ? end_entry(reader, line, slice_trim(value)) : NULL;
}

struct error *bpftrace_read(struct import *import)
{
    struct bpftrace_reader reader = {import};
    for (struct slice line; input_next_line(import->input, &line);)
        TRY(read_line(&reader, line));
    if (reader.map)
        import_mark_cut(import, "the entry at line %" PRIu64 " has no value", input_line_number(import->input));
    return NULL;
}

enum match bpftrace_detect(struct slice start)
{
    enum match match = MATCH_NONE;
    for (struct slice line, map; line_take(&start, &line);) {
        line = slice_trim(line);
        if (take_opening(&line, &map) && (!line.size || slice_ends_with(line, ",") || slice_find(line, "]:")))
            return MATCH_CERTAIN;
        if ((slice_starts_with(line, "Attaching ") || slice_starts_with(line, "Attached ")) &&
            slice_find(line, " probe"))
            match = MATCH_WEAK;
    }
    return match;
}
