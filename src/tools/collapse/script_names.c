#include "tools/collapse/script_names.h"

#include "formats/text/scan.h"

void script_append_ids(struct buffer *out, const struct collapse_options *options, struct slice pid, struct slice tid)
{
    if (options->pid || options->tid) {
        buffer_append_char(out, '-');
        buffer_append_slice(out, pid.size ? pid : SLICE("?"));
    }
    if (options->tid) {
        buffer_append_char(out, '/');
        buffer_append_slice(out, tid.size ? tid : SLICE("?"));
    }
}

void script_append_root(struct buffer *out, const struct collapse_options *options, const struct perf_header *header)
{
    struct slice command = header->command, pid = SLICE(""), tid = SLICE(""), rest = header->line;
    if (command.size)
        text_take_word(&rest);
    for (struct slice word; (header->fields & PERF_FIELD_TID) && (word = text_take_word(&rest)).size;) {
        pid = SLICE("");
        tid = word;
        bool is_pair = text_cut(word, "/", &pid, &tid);
        bool is_past_command = word.data >= command.data + command.size;
        if (is_past_command || (text_is_digits(tid) && (!is_pair || text_is_digits(pid)))) {
            command = is_past_command ? command : slice_trim(slice_between(command.data, word.data));
            break;
        }
    }
    /* To Perl a thread id of 0 is no id at all. */
    if (pid.size && slice_is(tid, "0")) {
        tid = pid;
        pid = SLICE("");
    }
    for (size_t i = 0; i < command.size; i++)
        buffer_append_char(out, command.data[i] == ' ' ? '_' : command.data[i]);
    script_append_ids(out, options, pid, tid);
}

bool script_sees_event(const struct perf_header *header)
{
    /* It cannot read samples without call chains at all, so nothing need be copied there. */
    unsigned needed = header->fields & PERF_FIELD_FRAME ? 0 : PERF_FIELD_TIME | PERF_FIELD_EVENT;
    return (header->fields & needed) == needed && !header->details.size;
}

/* Such as "net/http.(*Client).Do". */
static bool is_go_method(struct slice name)
{
    struct slice before, after;
    return text_cut(name, ".(", &before, &after) && slice_find(after, ").");
}

static struct slice without_parameters(struct slice name)
{
    for (size_t at = 0; at < name.size; at++)
        if (name.data[at] == '(' && !slice_starts_with(slice_skip(name, at), "(anonymous namespace)"))
            return is_go_method(name) ? name : slice_take(name, at);
    return name;
}

static void append_tidy(struct buffer *out, struct slice name, bool is_java)
{
    name = without_parameters(name);
    size_t start = out->size;
    for (size_t i = 0; i < name.size; i++) {
        char c = name.data[i];
        bool is_class_mark = is_java && c == 'L' && out->size == start && slice_find(name, "/");
        is_java &= !is_class_mark;
        if (c != '"' && c != '\'' && !is_class_mark)
            buffer_append_char(out, c == ';' ? ':' : c);
    }
}

static void append_unknown(struct buffer *out, const struct collapse_options *options, struct slice module,
                           struct slice address)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    struct slice shown = module.size && !slice_is(module, "[unknown]") ? slice_basename(module) : SLICE("unknown");
    buffer_printf(&name, "[%.*s", SLICE_ARGUMENTS(shown));
    if (options->addresses)
        buffer_printf(&name, " <%.*s>", SLICE_ARGUMENTS(address));
    buffer_append_char(&name, ']');
    append_tidy(out, buffer_slice(&name), false);
}

static const char *annotation(const struct collapse_options *options, struct slice module)
{
    struct slice before, number, after;
    if (options->kernel && (slice_starts_with(module, "[") || slice_ends_with(module, "vmlinux")) &&
        !slice_find(module, "unknown"))
        return "_[k]";
    bool is_map = text_cut(module, "/tmp/perf-", &before, &after) && text_cut(after, ".map", &number, &after);
    return options->jit && is_map && text_is_digits(number) ? "_[j]" : "";
}

/* ":FILE:LINE", or ":MODULE" of "MODULE[ADDRESS]". */
static void append_source(struct buffer *out, struct slice source)
{
    CLEANUP(buffer_deinit) struct buffer kept = {0};
    text_take_suffix(&source, " (inlined)");
    for (struct slice before, after; text_cut(source, "[", &before, &after) && text_cut(after, "]", &after, &source);)
        buffer_append_slice(&kept, before);
    buffer_append_slice(&kept, source);
    source = slice_trim(buffer_slice(&kept));
    if (source.size)
        buffer_printf(out, ":%.*s", SLICE_ARGUMENTS(source));
}

/* The script takes the module from the last " (", even where that is the "(deleted)" inside it. */
static void split_frame(struct slice line, const struct perf_frame *frame, struct slice *symbol, struct slice *module)
{
    text_take_word(&line);
    *symbol = frame->symbol;
    *module = SLICE("");
    if (!frame->has_module_field)
        return;
    text_cut_last(slice_between(line.data, slice_find_last(line, ')')), " (", symbol, module);
    /* Where old versions of perf print no symbol, the script takes the blank for one. */
    size_t indent = text_indent(*symbol);
    *symbol = slice_skip(*symbol, indent - (indent && indent == symbol->size));
    struct slice name, offset;
    uint64_t value;
    if (text_cut_last(*symbol, "+0x", &name, &offset) && slice_to_u64(offset, 16, &value))
        *symbol = name;
}

bool script_append_frame(struct buffer *out, const struct collapse_options *options, struct slice line,
                         struct slice source, bool is_java)
{
    struct perf_frame frame;
    struct slice rest, module;
    perf_frame_parse(line, &frame);
    split_frame(line, &frame, &rest, &module);
    if (slice_starts_with(rest, "("))
        return false;
    while (text_take_suffix(&rest, "->"))
        continue;
    if (!rest.size)
        rest = SLICE("[unknown]");
    for (bool is_first = true, has_more = true; has_more; is_first = false) {
        struct slice name = rest;
        has_more = text_cut(rest, "->", &name, &rest);
        size_t start = out->size;
        if (slice_is(name, "[unknown]"))
            append_unknown(out, options, module, frame.address_text);
        else
            append_tidy(out, name, is_java);
        const char *suffix = is_first ? annotation(options, module) : "_[i]";
        if (strcmp(suffix, "_[k]") == 0 || !slice_find(slice_skip(buffer_slice(out), start), suffix))
            buffer_append_string(out, suffix);
        if (is_first && options->source_lines)
            append_source(out, source);
        if (has_more)
            buffer_append_char(out, ';');
    }
    return true;
}
