#include <elf.h>
#include <sys/stat.h>

#include "base/number_format.h"
#include "binary/elf/go_table.h"
#include "binary/symbols/symbolizer.h"
#include "cli/doctor_report.h"
#include "render/text.h"

/* Start-up code and static libraries bring a few unwind entries and lines of their own, so presence proves nothing. */
enum { WANTED_UNWIND_PERCENT = 90, WANTED_LINES_PERCENT = 10 };

static void check_unwind_tables(struct doctor_report *report, struct elf_image *image,
                                const struct symbol_survey *survey)
{
    bool has_tables = elf_image_unwind_tables(image).eh_frame.size || elf_image_find_section(image, ".debug_frame") ||
                      elf_image_find_section(image, ".zdebug_frame");
    if (!has_tables && elf_image_is_go(image)) {
        doctor_add_verdict(report, true, "unwind tables", "none, but Go keeps frame pointers");
        return;
    }
    bool is_good = has_tables && survey->unwindable_bytes * 100 >= survey->code_bytes * WANTED_UNWIND_PERCENT;
    AUTO_FREE char *finding =
        string_printf("they cover %s of the code",
                      format_share((int64_t)survey->unwindable_bytes, (int64_t)survey->code_bytes, 0).text);
    doctor_add_verdict(report, is_good, "unwind tables",
                       !has_tables          ? "none"
                       : survey->code_bytes ? finding
                                            : "present");
    if (is_good)
        return;
    doctor_add_remark(report, "Stacks are truncated in the rest, unless it keeps frame pointers.");
    doctor_add_fix(report, "compile with", "-fasynchronous-unwind-tables");
}

static void add_debug_file_fixes(struct doctor_report *report, const struct elf_facts *facts)
{
    if (!facts->build_id[0])
        return;
    doctor_add_fix(report, "with a debug file", "sear symbolize --debug-dir DIR");
    doctor_add_fix(report, "from a distribution", "sear symbolize --debuginfod");
}

static void check_symbols(struct doctor_report *report, const struct elf_facts *facts, struct symbol_sources sources)
{
    struct formatted count = format_count(sources.function_count);
    bool is_apart = sources.symbols_path && strcmp(sources.symbols_path, facts->path) != 0;
    AUTO_FREE char *finding = sources.symbols_path
                                  ? string_printf("%s functions%s%s", count.text, is_apart ? ", in " : "",
                                                  is_apart ? sources.symbols_path : "")
                                  : string_printf("stripped; %s functions are exported", count.text);
    doctor_add_verdict(report, sources.symbols_path, "symbols", finding);
    if (sources.symbols_path)
        return;
    doctor_add_remark(
        report,
        "Other functions are shown as MODULE+0xSTART. Build without -s and strip, or name the profile afterwards.");
    add_debug_file_fixes(report, facts);
}

static void check_debug_information(struct doctor_report *report, const struct elf_image *image,
                                    struct symbol_sources sources, const struct symbol_survey *survey)
{
    const struct elf_facts *facts = elf_image_facts(image);
    bool is_apart = sources.dwarf_path && strcmp(sources.dwarf_path, facts->path) != 0;
    AUTO_FREE char *finding = string_printf(
        "DWARF%s%s, with lines for %s of the code", is_apart ? " in " : "", is_apart ? sources.dwarf_path : "",
        format_share((int64_t)survey->lined_bytes, (int64_t)survey->code_bytes, 0).text);
    bool is_good = sources.dwarf_path && survey->lined_bytes * 100 >= survey->code_bytes * WANTED_LINES_PERCENT;
    doctor_add_verdict(report, is_good, "debug info", sources.dwarf_path ? finding : "none found");
    if (is_good)
        return;
    if (elf_image_is_go(image)) {
        doctor_add_remark(report, "Inlined calls are charged to their callers. Build without -ldflags=-w and -s.");
        return;
    }
    doctor_add_remark(report, "Code without it has no lines, and its inlined calls are charged to their callers.");
    doctor_add_fix(report, "compile with", "-g  # which does not slow the program");
    if (sources.symbols_path && !sources.dwarf_path)
        add_debug_file_fixes(report, facts);
}

static void check_loading(struct doctor_report *report, const struct elf_image *image)
{
    const struct elf_facts *facts = elf_image_facts(image);
    struct stat status;
    const struct elf_section *names = elf_image_find_section(image, ".dynstr");
    bool is_library =
        !facts->interpreter && facts->type == ET_DYN && (!facts->entry || (names && slice_find(names->bytes, ".so")));
    if (is_library)
        return;
    const char *obstacle = NULL;
    if (!facts->interpreter)
        obstacle = "statically linked";
    else if (stat(facts->path, &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)))
        obstacle = "set-user-ID or set-group-ID";
    else if (names && slice_find(names->bytes, "__asan_init"))
        obstacle = "built with AddressSanitizer";
    doctor_add_verdict(report, !obstacle, "preloading", obstacle ? obstacle : "dynamically linked");
    if (obstacle)
        doctor_add_remark(report,
                          "The timer engine and --heap cannot enter such a program. Use the perf or bpf engine.");
}

void doctor_add_binary(struct doctor_report *report, struct elf_image *image, const struct debug_search *search)
{
    const struct elf_facts *facts = elf_image_facts(image);
    CLEANUP(symbolizer_destroy_at) struct symbolizer *symbolizer = symbolizer_create(image, search, OWN_ROOT);
    struct symbol_sources sources = symbolizer_sources(symbolizer);
    struct symbol_survey survey = symbolizer_survey(symbolizer);

    buffer_append_char(&report->text, '\n');
    text_append_escaped(&report->text, slice_from_string(facts->path));
    buffer_append_string(&report->text, "\n\n");
    doctor_add_verdict(report, facts->build_id[0], "build ID", facts->build_id[0] ? facts->build_id : "none");
    if (!facts->build_id[0]) {
        doctor_add_remark(report, "Only a debug link can tie a debug file to it.");
        doctor_add_fix(report, "link with",
                       elf_image_is_go(image) ? "-ldflags=-B=gobuildid  # Go 1.22 or later" : "-Wl,--build-id");
    }
    check_unwind_tables(report, image, &survey);
    check_symbols(report, facts, sources);
    check_debug_information(report, image, sources, &survey);
    check_loading(report, image);
    for (struct error *problem; (problem = symbolizer_take_problem(symbolizer)); error_destroy(problem))
        doctor_add_verdict(report, false, "usable files", problem->message);
}
