/* The XML of `xctrace export`: a row for each sample. Any element may be a reference to an earlier one, so what each
 * element stood for is kept by its id. */
#include <expat.h>
#include <inttypes.h>

#include "formats/import/foreign_unit.h"
#include "formats/import/frames.h"
#include "formats/text/scan.h"

/* The newest Expat deprecates the functions that give a position as a long, which has 64 bits wherever sear runs. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

enum tag {
    TAG_OTHER,
    TAG_ROW,
    TAG_TIME,
    TAG_THREAD,
    TAG_TID,
    TAG_PROCESS,
    TAG_PID,
    TAG_STATE,
    TAG_WEIGHT,
    TAG_CYCLES,
    TAG_EVENT,
    TAG_COUNTERS,
    TAG_BACKTRACE,
    TAG_TAGGED_BACKTRACE,
    TAG_RAW_BACKTRACE,
    TAG_ADDRESSES,
    TAG_FRAME,
    TAG_BINARY,
    TAG_SOURCE,
    TAG_PATH,
    TAG_COUNT
};

static const char *const tag_names[TAG_COUNT] = {
    [TAG_ROW] = "row",
    [TAG_TIME] = "sample-time",
    [TAG_THREAD] = "thread",
    [TAG_TID] = "tid",
    [TAG_PROCESS] = "process",
    [TAG_PID] = "pid",
    [TAG_STATE] = "thread-state",
    [TAG_WEIGHT] = "weight",
    [TAG_CYCLES] = "cycle-weight",
    [TAG_EVENT] = "pmc-event",
    [TAG_COUNTERS] = "pmc-events",
    [TAG_BACKTRACE] = "backtrace",
    [TAG_TAGGED_BACKTRACE] = "tagged-backtrace",
    [TAG_RAW_BACKTRACE] = "kperf-bt",
    [TAG_ADDRESSES] = "text-addresses",
    [TAG_FRAME] = "frame",
    [TAG_BINARY] = "binary",
    [TAG_SOURCE] = "source",
    [TAG_PATH] = "path",
};

/* What an element stands for. */
struct xml_value {
    enum tag tag;
    uint32_t id;     /* of a thread, a stack, a location or a module */
    string_id text;  /* a name, a path, or a list of numbers */
    uint64_t number; /* its content, a pid, an address or a line */
};

struct open_element {
    struct xml_value value;
    size_t first_child;
    uint64_t xml_id; /* or 0 */
    bool is_reference;
};

struct xctrace_reader {
    struct import *import;
    struct profile *profile;
    XML_Parser parser;
    struct error *error;
    VECTOR(struct open_element) open;
    VECTOR(struct xml_value) children, known;
    struct u64_map known_by_id;
    struct buffer content;
    uint64_t last_event_offset;
};

static void xctrace_reader_deinit(struct xctrace_reader *reader)
{
    XML_ParserFree(reader->parser);
    vector_deinit(&reader->open);
    vector_deinit(&reader->children);
    vector_deinit(&reader->known);
    u64_map_deinit(&reader->known_by_id);
    buffer_deinit(&reader->content);
}

static void stop_on(struct xctrace_reader *reader, struct error *error)
{
    if (!error || reader->error)
        return error_destroy(error);
    reader->error = error_wrap(error, "line %lu", XML_GetCurrentLineNumber(reader->parser));
    XML_StopParser(reader->parser, XML_FALSE);
}

static struct slice attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return slice_from_string(attributes[1]);
    return SLICE("");
}

/* A thread is "Main Thread  0x1f (app, pid: 7)" or "Main Thread (0x1f) (app, pid: 7)"; a process is "app (7)". */
static void read_attributes(struct xctrace_reader *reader, const char **attributes, struct xml_value *value)
{
    struct slice text = attribute(attributes, value->tag == TAG_FRAME ? "name" : "fmt"), rest;
    if (value->tag == TAG_FRAME) {
        text_to_address(attribute(attributes, "addr"), &value->number);
    } else if (value->tag == TAG_THREAD) {
        if (text_take_last_group(&text, &rest) && !text_cut_last(text, " (0x", &text, NULL))
            text_cut_last(text, " 0x", &text, NULL);
    } else if (value->tag == TAG_PROCESS) {
        text_take_last_group(&text, &rest);
    } else if (value->tag == TAG_BINARY) {
        struct slice path = attribute(attributes, "path");
        value->id = import_module(reader->import, path.size ? path : attribute(attributes, "name"));
        text_to_address(attribute(attributes, "load-addr"), &value->number);
    } else if (value->tag == TAG_SOURCE) {
        slice_to_u64(attribute(attributes, "line"), 10, &value->number);
    } else {
        return;
    }
    value->text = profile_intern(reader->profile, slice_trim(text));
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct xctrace_reader *reader = context;
    struct open_element element = {.first_child = reader->children.count};
    for (enum tag tag = TAG_ROW; tag < TAG_COUNT; tag++)
        if (strcmp(name, tag_names[tag]) == 0)
            element.value.tag = tag;
    reader->content.size = 0;
    reader->last_event_offset = (uint64_t)XML_GetCurrentByteIndex(reader->parser);
    uint64_t target;
    element.is_reference = element.value.tag && slice_to_u64(attribute(attributes, "ref"), 10, &target);
    const struct u64_entry *known = element.is_reference ? u64_map_find(&reader->known_by_id, target) : NULL;
    if (known) {
        element.value = reader->known.items[known->value];
    } else if (element.is_reference) {
        stop_on(reader, error_create(ERROR_BAD_INPUT, "<%s> refers to id %" PRIu64 ", which no earlier element has",
                                     name, target));
    } else {
        slice_to_u64(attribute(attributes, "id"), 10, &element.xml_id);
        read_attributes(reader, attributes, &element.value);
    }
    if (reader->open.count == LIMIT_NESTING)
        stop_on(reader,
                error_create(ERROR_BAD_INPUT, "XML is nested deeper than the limit of %d levels", LIMIT_NESTING));
    vector_push(&reader->open, element);
}

static void on_content(void *context, const char *text, int size)
{
    buffer_append(&((struct xctrace_reader *)context)->content, text, (size_t)size);
}

/* All zeros if there is none. */
static struct xml_value child(const struct xctrace_reader *reader, const struct open_element *element, enum tag tag)
{
    for (size_t at = element->first_child; at < reader->children.count; at++)
        if (reader->children.items[at].tag == tag)
            return reader->children.items[at];
    return (struct xml_value){0};
}

static location_id read_frame(struct xctrace_reader *reader, const struct open_element *element)
{
    struct xml_value binary = child(reader, element, TAG_BINARY), source = child(reader, element, TAG_SOURCE);
    struct foreign_frame frame = {profile_slice(reader->profile, element->value.text),
                                  NAME_NATIVE,
                                  binary.id,
                                  element->value.number - binary.number,
                                  profile_slice(reader->profile, source.text),
                                  (uint32_t)source.number};
    uint64_t address;
    if (binary.id && text_to_address(frame.name, &address))
        frame.name = SLICE("");
    return import_frame(reader->import, frame);
}

/* Old exports have lists of decimal addresses in place of frames. Both run from the leaf. */
static struct error *read_backtrace(struct xctrace_reader *reader, const struct open_element *element, stack_id *stack)
{
    for (size_t at = element->first_child; at < reader->children.count; at++) {
        struct xml_value value = reader->children.items[at];
        if (value.tag == TAG_FRAME)
            vector_push(&reader->import->frames, value.id);
        struct slice list = profile_slice(reader->profile, value.tag == TAG_ADDRESSES ? value.text : 0);
        for (uint64_t address; slice_to_u64(text_take_word(&list), 10, &address) && address;)
            vector_push(&reader->import->frames, import_bare_address(reader->import, address));
        TRY(import_check_depth(reader->import->frames.count));
    }
    *stack = import_take_stack(reader->import, child(reader, element, TAG_BACKTRACE).id);
    return NULL;
}

static struct error *add_value(struct xctrace_reader *reader, struct row row, const char *name, const char *unit,
                               uint64_t value)
{
    struct metric *metric;
    TRY(foreign_metric(reader->profile, slice_from_string(name), (struct foreign_unit){slice_from_string(unit)},
                       METRIC_TIMED, &metric));
    if (value > INT64_MAX)
        return error_create(ERROR_BAD_INPUT, "a weight is too large for 63 bits");
    row.value = (int64_t)value;
    return import_add_row(metric, row);
}

static struct error *read_row(struct xctrace_reader *reader, const struct open_element *element)
{
    struct row row = {(int64_t)child(reader, element, TAG_TIME).number, child(reader, element, TAG_THREAD).id,
                      .samples = 1};
    row.stack = child(reader, element, TAG_BACKTRACE).id ?: child(reader, element, TAG_TAGGED_BACKTRACE).id ?: child(reader, element, TAG_RAW_BACKTRACE).id;
    struct xml_value state = child(reader, element, TAG_STATE), weight = child(reader, element, TAG_WEIGHT),
                     cycles = child(reader, element, TAG_CYCLES), event = child(reader, element, TAG_EVENT);
    bool is_running = !state.text || slice_is(profile_slice(reader->profile, state.text), "Running");
    if (weight.tag)
        TRY(add_value(reader, row, is_running ? "cpu" : "blocked-time", UNIT_NANOSECONDS, weight.number));
    if (cycles.tag)
        TRY(add_value(reader, row, "cycles", UNIT_COUNT, cycles.number));
    if (event.tag)
        TRY(add_value(reader, row, "events", UNIT_COUNT, event.number));
    if (!weight.tag && !cycles.tag && !event.tag && row.stack)
        TRY(add_value(reader, row, "samples", UNIT_COUNT, 1));
    struct slice counters = profile_slice(reader->profile, child(reader, element, TAG_COUNTERS).text);
    for (uint64_t number = 1, count; slice_to_u64(text_take_word(&counters), 10, &count); number++) {
        AUTO_FREE char *name = string_printf("counter-%" PRIu64, number);
        TRY(add_value(reader, row, name, UNIT_COUNT, count));
    }
    return NULL;
}

static struct error *complete(struct xctrace_reader *reader, struct open_element *element)
{
    struct xml_value *value = &element->value, process;
    struct slice content = slice_trim(buffer_slice(&reader->content));
    switch (value->tag) {
    case TAG_ROW:
        return read_row(reader, element);
    case TAG_BACKTRACE:
    case TAG_TAGGED_BACKTRACE:
    case TAG_RAW_BACKTRACE:
        return read_backtrace(reader, element, &value->id);
    case TAG_FRAME:
        value->id = read_frame(reader, element);
        break;
    case TAG_THREAD:
        process = child(reader, element, TAG_PROCESS);
        value->id = profile_intern_thread(
            reader->profile, (struct thread){(uint32_t)process.number, (uint32_t)child(reader, element, TAG_TID).number,
                                             value->text, process.text});
        break;
    case TAG_PROCESS:
        value->number = child(reader, element, TAG_PID).number;
        break;
    case TAG_SOURCE:
        value->text = child(reader, element, TAG_PATH).text;
        break;
    case TAG_STATE:
    case TAG_COUNTERS:
    case TAG_ADDRESSES:
    case TAG_PATH:
        value->text = profile_intern(reader->profile, content);
        break;
    case TAG_OTHER:
    case TAG_BINARY:
        break;
    default:
        if (!slice_to_u64(content, 10, &value->number))
            return error_create(ERROR_BAD_INPUT, "<%s> does not hold a whole number", tag_names[value->tag]);
    }
    return NULL;
}

static void on_end(void *context, UNUSED const char *name)
{
    struct xctrace_reader *reader = context;
    struct open_element element = vector_pop(&reader->open);
    if (!element.is_reference && !reader->error)
        stop_on(reader, complete(reader, &element));
    reader->children.count = element.first_child;
    if (element.value.tag <= TAG_ROW)
        return;
    vector_push(&reader->children, element.value);
    if (element.xml_id) {
        u64_map_insert(&reader->known_by_id, element.xml_id)->value = reader->known.count;
        vector_push(&reader->known, element.value);
    }
}

/* Entities could swell without bound or name other files, and xctrace declares none. */
static void on_doctype(void *context, UNUSED const char *name, UNUSED const char *system_id,
                       UNUSED const char *public_id, int has_declarations)
{
    if (has_declarations)
        stop_on(context, error_create(ERROR_BAD_INPUT, "XML that declares entities is refused"));
}

struct error *xctrace_xml_read(struct import *import)
{
    /* The input layer has turned UTF-16 into UTF-8, whatever the declaration says. */
    CLEANUP(xctrace_reader_deinit) struct xctrace_reader reader = {import, import->profile, XML_ParserCreate("UTF-8")};
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_content);
    XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);

    /* Expat allows nothing above the declaration, so other text there is passed over, all but its line ends. */
    struct slice start = slice_take(input_peek(import->input, DETECT_BYTES), DETECT_BYTES);
    const char *declaration = slice_find(start, "<?xml"),
               *after = declaration ? slice_find(slice_between(declaration, start.data + start.size), "?>") : NULL;
    size_t skipped = after ? (size_t)(after + 2 - start.data) : 0;
    for (size_t at = 0; at < skipped; at++)
        XML_Parse(reader.parser, start.data[at] == '\n' ? "\n" : " ", 1, false);
    input_consume(import->input, skipped);

    for (bool is_last = false; !is_last;) {
        struct slice block;
        struct error *error = input_peek_for_parser(import->input, reader.last_event_offset, &block);
        TRY(error_wrap(error, "line %lu", XML_GetCurrentLineNumber(reader.parser)));
        is_last = !block.size;
        if (XML_Parse(reader.parser, block.data, (int)block.size, is_last) != XML_STATUS_OK) {
            TRY(reader.error);
            import_mark_cut(import, "line %lu, offset %ld: %s", XML_GetCurrentLineNumber(reader.parser),
                            XML_GetCurrentByteIndex(reader.parser),
                            is_last ? "the XML ends early" : XML_ErrorString(XML_GetErrorCode(reader.parser)));
            break;
        }
        input_consume(import->input, block.size);
    }
    struct metric *cpu = profile_find_metric(import->profile, "cpu");
    if (cpu)
        cpu->flags |= METRIC_DEFAULT;
    return NULL;
}

enum match xctrace_xml_detect(struct slice start)
{
    return slice_find(slice_take(start, 4096), "<trace-query-result") ? MATCH_CERTAIN : MATCH_NONE;
}
