/* gprof's gmon.out: a histogram of the program counter and counts of calls, as ELF addresses of a program that the file
 * does not name. */
#include <elf.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/cursor.h"
#include "binary/symbols/symbolizer.h"
#include "formats/import/call_graphs/call_graph.h"
#include "formats/import/importer.h"

enum { HEADER_BYTES = 20, DIMENSION_BYTES = 16, TAG_HISTOGRAM = 0, TAG_ARC = 1, TAG_BLOCK_COUNTS = 2 };

/* glibc rounds the caller's address down to this, and the end of the code up by less. */
enum { ARC_GRANULE = 16 };

enum { X86_CALL = 0xe8, X86_CALL_BYTES = 5 };

struct gmon_reader {
    struct import *import;
    struct elf_image *image;
    struct symbolizer *symbolizer;
    struct frame_interner interner;
    struct call_graph time, calls;
};

static void gmon_reader_deinit(struct gmon_reader *reader)
{
    call_graph_deinit(&reader->time);
    call_graph_deinit(&reader->calls);
    frame_interner_deinit(&reader->interner);
    symbolizer_destroy(reader->symbolizer);
    elf_image_release(reader->image);
}

/* Without --binary, as gprof does: a.out. */
static struct error *open_program(struct gmon_reader *reader)
{
    struct import *import = reader->import;
    struct slice input = slice_from_string(input_name(import->input));
    AUTO_FREE char *beside = string_printf("%.*sa.out", (int)(input.size - slice_basename(input).size), input.data);
    const char *path = import->options->binary ?: beside;
    if (!import->options->binary && access(path, R_OK) != 0)
        return error_advise(
            error_create(ERROR_USAGE, "gmon.out does not name its program, and there is no a.out beside it"),
            "Add --binary PROGRAM.");
    TRY(elf_image_open(path, &reader->image));
    reader->symbolizer = symbolizer_create(reader->image, &import->search, OWN_ROOT);
    AUTO_FREE char *absolute = realpath(path, NULL);
    module_id module = profile_intern_module(import->profile, slice_from_string(absolute ?: path),
                                             slice_from_string(elf_image_facts(reader->image)->build_id), MODULE_USER);
    reader->interner = (struct frame_interner){.profile = import->profile, .module = module};
    import->profile->run.title = import->profile->modules.items[module].name;
    return NULL;
}

/* The graph's nodes are the functions that own the machine code. */
static location_id locate(struct gmon_reader *reader, uint64_t address, bool is_exact, uint32_t *node)
{
    struct profile *profile = reader->import->profile;
    const struct named_frame *frame = symbolizer_resolve(reader->symbolizer, address);
    symbol_id outermost = frame_interner_add(&reader->interner, named_frame_outermost(frame));
    *node = profile->symbols.items[outermost].function;
    symbol_id symbol = is_exact ? frame_interner_add(&reader->interner, frame)
                                : profile_intern_symbol(profile, (struct symbol){.function = *node});
    return profile_intern_location(profile, reader->interner.module, is_exact ? address : 0, symbol);
}

static bool code_ends_at(const struct elf_facts *facts, uint64_t end)
{
    for (size_t at = 0; at < facts->section_count; at++)
        if ((facts->sections[at].flags & SHF_EXECINSTR) &&
            end - facts->sections[at].address - facts->sections[at].size < ARC_GRANULE)
            return true;
    for (size_t at = 0; at < facts->segment_count; at++)
        if (facts->segments[at].type == PT_LOAD &&
            end - facts->segments[at].address - facts->segments[at].memory_size < ARC_GRANULE)
            return true;
    return false;
}

static struct error *read_histogram(struct gmon_reader *reader, struct cursor *file)
{
    uint64_t low = cursor_u64(file), high = cursor_u64(file);
    uint32_t bins = cursor_u32(file), rate_hz = cursor_u32(file);
    cursor_skip(file, DIMENSION_BYTES);
    if (file->failed || !bins)
        return NULL;
    if (high <= low || !rate_hz || rate_hz > NS_PER_SECOND)
        return error_create(ERROR_BAD_INPUT, "a histogram is damaged, or is not of a 64-bit little-endian program");
    const struct elf_facts *facts = elf_image_facts(reader->image);
    if (!code_ends_at(facts, high))
        return error_advise(error_create(ERROR_BAD_INPUT,
                                         "it was not written by %s, whose code does not end at 0x%" PRIx64, facts->path,
                                         high),
                            "Give --binary the very build that ran.");
    reader->import->profile->quality.rate_hz = rate_hz;
    reader->time.sample_value = NS_PER_SECOND / rate_hz;

    /* profil() takes the bins' width as a fraction of 65,536, rounded down. */
    double scale = __builtin_floor(65536.0 * 2 * bins / (double)(high - low));
    double width = 2 * 65536.0 / MAX(1, MIN(scale, 65536));
    for (uint32_t bin = 0; bin < bins && !file->failed; bin++) {
        struct self_cost cost = {.cost = cursor_u16(file)};
        if (!cost.cost)
            continue;
        cost.location = locate(reader, low + (uint64_t)((bin + 0.5) * width), true, &cost.function);
        vector_push(&reader->time.costs, cost);
    }
    return NULL;
}

/* The last byte of a direct call of the function at `callee` that returns into the granule at `from`; else 0. */
static uint64_t find_call(struct gmon_reader *reader, uint64_t from, uint64_t callee)
{
    struct address_range range;
    if (elf_image_facts(reader->image)->machine != EM_X86_64 ||
        !symbolizer_function_at(reader->symbolizer, callee, &range))
        return 0;
    for (uint64_t after = from; after - from < ARC_GRANULE; after++) {
        struct slice bytes = elf_image_bytes_at(reader->image, after - X86_CALL_BYTES);
        struct cursor code = cursor_over(bytes.data, bytes.size);
        if (cursor_u8(&code) == X86_CALL && after + (uint64_t)(int64_t)(int32_t)cursor_u32(&code) == range.start)
            return after - 1;
    }
    return 0;
}

static void read_arc(struct gmon_reader *reader, struct cursor *file)
{
    uint64_t from = cursor_u64(file), to = cursor_u64(file);
    struct call_edge edge = {.weight = cursor_u32(file)};
    if (file->failed || !edge.weight)
        return;
    uint64_t call = find_call(reader, from, to);
    edge.site = locate(reader, call ?: from, call, &edge.caller);
    location_id entry = locate(reader, to, false, &edge.callee);
    vector_push(&reader->time.edges, edge);
    vector_push(&reader->calls.edges, edge);
    vector_push(&reader->calls.costs, (struct self_cost){edge.callee, entry, (int64_t)edge.weight});
}

static struct error *read_record(struct gmon_reader *reader, struct cursor *file)
{
    uint8_t tag = cursor_u8(file);
    if (tag == TAG_HISTOGRAM)
        return read_histogram(reader, file);
    if (tag == TAG_ARC)
        read_arc(reader, file);
    else if (tag == TAG_BLOCK_COUNTS)
        cursor_skip(file, 2 * sizeof(uint64_t) * cursor_u32(file));
    else
        return error_create(ERROR_BAD_INPUT, "a record has the unknown tag %u", tag);
    return NULL;
}

enum match gmon_detect(struct slice start)
{
    return slice_equals(slice_take(start, 8), SLICE("gmon\1\0\0\0")) ? MATCH_CERTAIN : MATCH_NONE;
}

struct error *gmon_read(struct import *import)
{
    struct slice bytes;
    TRY(input_read_all(import->input, &bytes));
    if (!gmon_detect(bytes))
        return error_create(ERROR_BAD_INPUT, "offset 0: there is no header of gmon.out, version 1, little-endian");
    CLEANUP(gmon_reader_deinit) struct gmon_reader reader = {import};
    TRY(open_program(&reader));
    struct cursor file = cursor_over(bytes.data, bytes.size);
    for (cursor_skip(&file, HEADER_BYTES); cursor_remaining(&file);) {
        size_t offset = cursor_offset(&file);
        TRY(error_wrap(read_record(&reader, &file), "offset %zu", offset));
    }
    if (file.failed)
        import_mark_cut(import, "it ends inside a record, at offset %zu", bytes.size);

    struct profile *profile = import->profile;
    struct metric *cpu = import_metric(profile, "cpu", UNIT_NANOSECONDS, METRIC_CPU_TIME);
    struct metric *calls = import_metric(profile, "calls", UNIT_COUNT, reader.time.costs.count ? 0 : METRIC_DEFAULT);
    TRY(call_graph_expand(&reader.time, profile, cpu, 0));
    return call_graph_expand(&reader.calls, profile, calls, 0);
}
