#include "formats/import/perf_script/syntax.h"

#include "formats/text/scan.h"

/* perf pads fields to these widths, which tells them from numbers in a command. */
enum { ADDRESS_WIDTH = 16, PERIOD_WIDTH = 10, LARGEST_PID = 4194304 };

/* Takes "(MODULE)" from the end of `text`, with any fields that follow it. */
static bool take_module(struct slice *text, struct slice *module)
{
    struct slice rest = *text;
    if (text_take_last_group(&rest, module) && (!rest.size || is_blank(rest.data[rest.size - 1]))) {
        *text = rest;
        return true;
    }
    if (!text_cut_last(*text, " (/", &rest, NULL) && !text_cut_last(*text, " ([", &rest, NULL))
        return false;
    if (!text_cut(slice_skip(*text, rest.size + 2), ") ", module, NULL))
        return false;
    *text = rest;
    return true;
}

bool perf_frame_parse(struct slice line, struct perf_frame *frame)
{
    *frame = (struct perf_frame){.address_text = text_take_word(&line), .module = SLICE("")};
    if (!slice_to_u64(frame->address_text, 16, &frame->address))
        return false;
    struct slice symbol = slice_trim(line), module;
    frame->has_module_field = take_module(&symbol, &module);
    if (frame->has_module_field) {
        frame->is_inlined = slice_is(module, "inlined");
        text_take_suffix(&module, " (deleted)");
        if (slice_find(module, "+0x"))
            module = text_without_offset(module);
        if (!frame->is_inlined && !slice_is(module, "[unknown]"))
            frame->module = module;
    }
    symbol = slice_trim(symbol);
    if (slice_find(symbol, "+0x"))
        symbol = text_without_offset(symbol);
    frame->symbol = slice_is(symbol, "[unknown]") ? SLICE("") : symbol;
    return true;
}

bool perf_source_parse(struct slice line, struct perf_source *source)
{
    *source = (struct perf_source){.file = SLICE("")};
    if (!slice_starts_with(line, "  ") || text_indent(line) != 2)
        return false;
    struct slice text = slice_trim(line), file, number;
    source->is_inlined = text_take_suffix(&text, " (inlined)");
    text_cut(text, " (discriminator ", &text, NULL);
    uint64_t address;
    if (text_take_suffix(&text, "]"))
        return text_cut_last(text, "[", &file, &number) && slice_to_u64(number, 16, &address);
    if (!text_cut_last(text, ":", &file, &number))
        return false;
    if (!slice_is(file, "??"))
        source->file = file;
    return text_to_u32(number, &source->line) || slice_is(number, "?");
}

bool perf_line_is_trailer(struct slice line)
{
    static const char *const starts[] = {"|", "ABI:", "ilen:", "insn:", "IPC:", "metric:", "0x", "=>", NULL};
    return text_starts_with_any(slice_trim(line), starts);
}

static bool parse_time(struct slice word, int64_t *time_ns)
{
    if (word.size < 4 || word.data[word.size - 1] != ':' || !is_digit(word.data[0]))
        return false;
    word.size--;
    return memchr(word.data, '.', word.size) && decimal_parse_shifted(word, 9, time_ns);
}

static bool parse_id(struct slice word, uint32_t *id)
{
    *id = 0;
    return slice_is(word, "-1") || text_to_u32(word, id);
}

static bool parse_id_pair(struct slice word, uint32_t *pid, uint32_t *tid)
{
    struct slice first, second;
    return text_cut(word, "/", &first, &second) && parse_id(first, pid) && parse_id(second, tid);
}

static bool parse_cpu(struct slice word, uint32_t *cpu)
{
    return word.size >= 5 && text_take_prefix(&word, "[") && text_take_suffix(&word, "]") &&
           (slice_is(word, "-01") || text_to_u32(word, cpu));
}

static bool is_numeric_field(struct slice word)
{
    uint32_t first, second;
    return text_is_digits(word) || parse_id(word, &first) || parse_id_pair(word, &first, &second) ||
           parse_cpu(word, &first);
}

/* -F misc: letters for the CPU's mode. */
static bool is_misc(struct slice word)
{
    for (size_t i = 0; i < word.size; i++)
        if (!strchr("KUHGgMESp", word.data[i]))
            return false;
    return word.size;
}

/* Passes over the fields of -F tod and -F misc at the end of `text`. */
static void drop_extras(struct slice *text)
{
    struct slice rest = *text, word = text_take_last_word(&rest);
    if (word.size >= 8 && word.data[2] == ':' && word.data[5] == ':' && text_take_last_word(&rest).size == 10) {
        *text = rest;
        word = text_take_last_word(&rest);
    }
    struct slice before = rest;
    if (is_misc(word) && is_numeric_field(text_take_last_word(&before)))
        *text = rest;
}

/* COMMAND PID/TID [CPU] */
static void parse_task(struct slice text, struct perf_header *header)
{
    drop_extras(&text);
    struct slice rest = text, word = text_take_last_word(&rest);
    if (parse_cpu(word, &header->cpu)) {
        header->fields |= PERF_FIELD_CPU;
        text = rest;
        word = text_take_last_word(&rest);
    }
    if (parse_id_pair(word, &header->pid, &header->tid)) {
        header->fields |= PERF_FIELD_PID | PERF_FIELD_TID;
        text = rest;
    } else if (parse_id(word, &header->tid)) {
        header->fields |= PERF_FIELD_TID;
        header->pid = 0;
        text = rest;
    }
    header->command = slice_trim(text);
    header->fields |= header->command.size ? PERF_FIELD_COMMAND : 0;
}

static bool parse_period(struct slice word, struct perf_header *header)
{
    uint64_t period;
    if (!slice_to_u64(word, 10, &period) || period > INT64_MAX)
        return false;
    header->period = (int64_t)period;
    header->fields |= PERF_FIELD_PERIOD;
    return true;
}

/* The width of a word with the blanks before it. `before` is the text up to the word. */
static size_t padded_width(struct slice before, struct slice word)
{
    size_t width = word.size;
    for (; before.size && before.data[before.size - 1] == ' '; before.size--)
        width++;
    return width;
}

/* Without a time between them, the period follows the ids. */
static void parse_task_and_period(struct slice text, struct perf_header *header)
{
    struct slice rest = text, word = text_take_last_word(&rest), earlier = rest;
    struct slice previous = text_take_last_word(&earlier);
    uint64_t value = 0;
    bool is_period = slice_to_u64(word, 10, &value) &&
                     (value > LARGEST_PID || padded_width(rest, word) >= PERIOD_WIDTH + (previous.size > 0u) ||
                      (is_numeric_field(previous) && !text_is_digits(previous)));
    parse_task(is_period && parse_period(word, header) ? rest : text, header);
}

/* Where the last address that is padded as a frame's starts, or NULL. An earlier one is that of the data. */
static const char *find_frame(struct slice line, struct slice text)
{
    const char *found = NULL;
    for (struct slice word; (word = text_take_word(&text)).size && !slice_is(word, "=>");) {
        uint64_t address;
        if (padded_width(slice_between(line.data, word.data), word) > ADDRESS_WIDTH && slice_to_u64(word, 16, &address))
            found = word.data;
    }
    return found;
}

/* Takes the frame, if there is one, from the end of `text`. */
static void take_frame(struct slice *text, struct perf_header *header)
{
    const char *start = find_frame(header->line, *text);
    if (!start)
        return;
    header->frame = slice_between(start, text->data + text->size);
    text_cut(header->frame, " => ", &header->frame, NULL);
    header->fields |= PERF_FIELD_FRAME;
    *text = slice_between(text->data, start);
}

/* EVENT: DETAILS FRAME */
static void parse_event(struct slice text, struct perf_header *header)
{
    struct slice rest = text, word = text_take_word(&rest);
    if (word.size > 1 && !slice_starts_with(word, "PERF_RECORD_") && text_take_suffix(&word, ":")) {
        header->event = word;
        header->fields |= PERF_FIELD_EVENT;
        text = rest;
    }
    take_frame(&text, header);
    header->details = slice_trim(text);
    struct perf_frame frame;
    if (!header->frame.size && perf_frame_parse(header->details, &frame) && frame.has_module_field) {
        header->frame = header->details;
        header->details = SLICE("");
        header->fields |= PERF_FIELD_FRAME;
    }
}

static bool parse_around_time(struct slice line, struct perf_header *header)
{
    struct slice rest = line, word;
    while ((word = text_take_word(&rest)).size && !parse_time(word, &header->time_ns))
        if (word.data - line.data > 256)
            return false;
    if (!word.size)
        return false;
    header->fields |= PERF_FIELD_TIME;
    parse_task(slice_between(line.data, word.data), header);
    struct slice after = rest;
    word = text_take_word(&after);
    bool is_address = padded_width(slice_between(rest.data, word.data), word) > ADDRESS_WIDTH + 1;
    parse_event(!is_address && parse_period(word, header) ? after : rest, header);
    return true;
}

/* An event ends in a colon, and follows a number or stands last. */
static const char *find_event(struct slice text)
{
    struct slice previous = SLICE("");
    for (struct slice word; (word = text_take_word(&text)).size; previous = word)
        if (word.size > 1 && slice_ends_with(word, ":") &&
            (is_numeric_field(previous) || is_misc(previous) || text_indent(text) == text.size))
            return word.data;
    return NULL;
}

/* A command may hold spaces, numbers and colons. So a header is read outwards from its time or event, and the command
 * is what is left. Any line gives some fields, if only a command; the caller judges whether it is a header. */
static void parse_header(struct slice line, struct perf_header *header)
{
    *header = (struct perf_header){.line = line, .period = 1};
    if (parse_around_time(line, header))
        return;
    struct slice text = line;
    take_frame(&text, header);
    const char *event = find_event(text);
    parse_task_and_period(event ? slice_between(text.data, event) : text, header);
    if (event)
        parse_event(slice_between(event, text.data + text.size), header);
}

/* Whether it has fields that other text is unlikely to have. */
static bool header_is_certain(const struct perf_header *header)
{
    unsigned task = PERF_FIELD_TID | PERF_FIELD_CPU, event = PERF_FIELD_PERIOD | PERF_FIELD_EVENT;
    if (header->fields & PERF_FIELD_TIME)
        return header->fields & (task | event);
    return (header->fields & PERF_FIELD_EVENT) && (header->fields & (task | PERF_FIELD_PERIOD));
}

static bool is_comment(struct slice line)
{
    return slice_starts_with(line, "# ") || slice_is(slice_trim(line), "#");
}

static bool names_path(struct slice frame)
{
    return slice_find(frame, " (/") || slice_find(frame, " ([");
}

/* Alone, a word such as "add" or "dd" would pass for an address. */
static bool is_chain_frame(struct slice line, struct perf_frame *frame)
{
    if (!perf_frame_parse(line, frame))
        return false;
    bool is_padded = frame->address_text.data + frame->address_text.size - line.data == 17;
    return line.data[0] == '\t' ? is_padded || frame->has_module_field : names_path(line);
}

static struct slice next_filled_line(struct slice rest)
{
    for (struct slice line; line_take(&rest, &line);)
        if (slice_trim(line).size)
            return line;
    return SLICE("");
}

/* Whether a sample starts at `line`, which `rest` follows. */
static bool match_sample(struct slice line, struct slice rest, struct perf_script_layout *layout)
{
    struct perf_frame frame = {0};
    if (line.data[0] == '\t') {
        *layout = (struct perf_script_layout){.has_chains = is_chain_frame(line, &frame)};
        layout->has_modules = frame.has_module_field;
        return layout->has_chains;
    }
    struct perf_header header, next;
    parse_header(line, &header);
    if (slice_starts_with(header.details, "PERF_RECORD_"))
        return false;
    bool is_certain = header_is_certain(&header);
    struct slice below = SLICE("");
    if (is_certain)
        below = next_filled_line(rest);
    else
        line_take(&rest, &below);
    parse_header(below, &next);
    bool is_alike = next.fields == header.fields && !slice_starts_with(below, "\t");
    bool has_chains = !is_alike && !header_is_certain(&next) && is_chain_frame(below, &frame);
    bool has_frame = !has_chains && header.frame.size && perf_frame_parse(header.frame, &frame);
    *layout = (struct perf_script_layout){header.fields, is_certain, has_chains, frame.has_module_field};
    if (has_chains || (has_frame && (is_certain || names_path(header.frame) || is_alike)))
        return true;
    return is_certain && (header.fields & PERF_FIELD_TIME ? header.event.size || is_alike : is_alike);
}

/* With few fields any line could be a header, so the first sample sets the pattern. */
bool perf_layout_detect(struct slice start, struct perf_script_layout *layout)
{
    bool found = false;
    /* A file may begin in the middle of a sample, so frames without a header prove little until more follow. */
    size_t bare_chains = 0;
    bool after_blank = true;
    for (struct slice line; bare_chains < 3 && line_take(&start, &line);) {
        struct perf_script_layout candidate;
        bool is_empty = !slice_trim(line).size;
        if (!is_empty && !is_comment(line) && match_sample(line, start, &candidate)) {
            if (candidate.fields || !found)
                *layout = candidate;
            if (candidate.fields)
                return true;
            found = true;
            bare_chains += after_blank;
        }
        after_blank = is_empty;
    }
    return found;
}

bool perf_layout_header(const struct perf_script_layout *layout, struct slice line, struct perf_header *header)
{
    if (!layout->fields || !line.size || line.data[0] == '\t' || is_comment(line))
        return false;
    parse_header(line, header);
    unsigned differing = header->fields ^ layout->fields;
    if (!layout->is_certain)
        return !(differing & ~PERF_FIELD_TID) || (!is_blank(line.data[0]) && header_is_certain(header));
    if (header->fields & PERF_FIELD_TIME)
        return header_is_certain(header);
    /* Events may have different fields. But a frame's symbol, too, may hold a number and a colon. */
    return header_is_certain(header) && (!differing || (!is_blank(line.data[0]) && !header->details.size));
}
