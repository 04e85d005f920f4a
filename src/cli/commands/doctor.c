#include <elf.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/number_format.h"
#include "binary/elf/go_table.h"
#include "binary/search/debug_search.h"
#include "binary/symbols/symbolizer.h"
#include "cli/ssh_options.h"
#include "console/console.h"
#include "linux/permissions/check.h"
#include "options/command.h"
#include "render/page/html_page.h"
#include "render/text/text.h"

enum { TITLE_WIDTH = 18, FINDING_COLUMN = 7 + TITLE_WIDTH + 1, DETAIL_COLUMN = 9, LABEL_WIDTH = 21 };

struct doctor_report {
    struct buffer text;
    bool color;
    unsigned width; /* 0 for no limit */
};

static const char *style(const struct doctor_report *report, const char *code)
{
    return report->color ? code : "";
}

/* `finding` may hold foreign text. */
static void add_verdict(struct doctor_report *report, bool is_good, const char *title, const char *finding)
{
    buffer_printf(&report->text, "  %s%s%s   %-*s ", style(report, is_good ? "\033[32m" : "\033[1;33m"),
                  is_good ? "ok" : "NO", style(report, "\033[0m"), TITLE_WIDTH, title);
    text_append_wrapped(&report->text, slice_from_string(finding), FINDING_COLUMN, report->width);
    buffer_append_char(&report->text, '\n');
}

/* A sentence under a verdict, which is wrapped. */
static void add_remark(struct doctor_report *report, const char *text)
{
    buffer_append_repeated(&report->text, ' ', DETAIL_COLUMN);
    text_append_wrapped(&report->text, slice_from_string(text), DETAIL_COLUMN, report->width);
    buffer_append_char(&report->text, '\n');
}

/* A command under a verdict. It is not wrapped, so that it can be copied. */
static void add_fix(struct doctor_report *report, const char *label, const char *command)
{
    buffer_printf(&report->text, "%*s%s%-*s%s ", DETAIL_COLUMN, "", style(report, "\033[2m"), LABEL_WIDTH, label,
                  style(report, "\033[0m"));
    text_append_escaped(&report->text, slice_from_string(command));
    buffer_append_char(&report->text, '\n');
}

static void add_place_fixes(struct doctor_report *report, const struct remedy *remedy, enum place place)
{
    static const char *const labels[PLACE_COUNT][2] = {
        [PLACE_HOST] = {"host, for now", "host, for good"},
        [PLACE_DOCKER] = {"Docker, for now", "Docker, for good"},
        [PLACE_KUBERNETES] = {"Kubernetes, for now", "Kubernetes, for good"},
    };
    CLEANUP(buffer_deinit) struct buffer command = {0};
    remedy_append_temporary(remedy, place, &command);
    if (command.size)
        add_fix(report, labels[place][0], buffer_string(&command));
    command.size = 0;
    remedy_append_permanent(remedy, place, &command);
    add_fix(report, labels[place][1], buffer_string(&command));
}

static void add_lack(struct doctor_report *report, const struct permission_check *check, enum place here)
{
    add_verdict(report, false, check->title, check->finding);
    add_remark(report, check->consequence);
    if (check->remedy.other) {
        add_remark(report, check->remedy.other);
        return;
    }
    add_place_fixes(report, &check->remedy, here);
    for (enum place place = 0; place < PLACE_COUNT; place++)
        if (place != here)
            add_place_fixes(report, &check->remedy, place);
}

static void add_machine(struct doctor_report *report, const struct machine *machine)
{
    static const char *const places[PLACE_COUNT] = {"on a host", "in a container", "in a Kubernetes pod"};
    buffer_append_string(&report->text, "Linux ");
    text_append_escaped(&report->text, slice_from_string(machine->kernel_release));
    buffer_printf(&report->text, ", %s, as user %u. The best engine allowed here is %s.\n\n", places[machine->place],
                  machine->uid, permission_best_engine(machine));

    static const struct {
        unsigned bit;
        const char *name;
    } useful[] = {{CAP_SYS_ADMIN, "SYS_ADMIN"},   {CAP_PERFMON, "PERFMON"}, {CAP_BPF, "BPF"},
                  {CAP_SYS_PTRACE, "SYS_PTRACE"}, {CAP_SYSLOG, "SYSLOG"},   {CAP_IPC_LOCK, "IPC_LOCK"}};
    buffer_printf(&report->text, "       %-*s", TITLE_WIDTH, "capabilities");
    size_t start = report->text.size;
    for (size_t i = 0; i < ARRAY_COUNT(useful); i++)
        if (machine_has(machine, useful[i].bit))
            buffer_printf(&report->text, " %s", useful[i].name);
    if (report->text.size == start)
        buffer_append_string(&report->text,
                             machine->in_user_namespace ? " none outside this user namespace" : " none that help");
    buffer_append_char(&report->text, '\n');

    /* What works comes first, so that the list can be taken in at a glance. */
    struct permission_check checks[PERMISSION_TOPIC_COUNT];
    for (enum permission_topic topic = 0; topic < PERMISSION_TOPIC_COUNT; topic++) {
        checks[topic] = permission_check(machine, topic);
        if (checks[topic].is_granted)
            add_verdict(report, true, checks[topic].title, checks[topic].finding);
    }
    for (enum permission_topic topic = 0; topic < PERMISSION_TOPIC_COUNT; topic++)
        if (!checks[topic].is_granted) {
            buffer_append_char(&report->text, '\n');
            add_lack(report, &checks[topic], machine->place);
        }
}

static void add_missing_viewer(struct doctor_report *report)
{
    buffer_append_char(&report->text, '\n');
    add_verdict(report, false, "viewer", "this sear was built without the viewer");
    add_remark(report, "Its pages hold the flame graph alone, and the server has none.");
    add_remark(report, "Build it with -DSEAR_WITH_VIEWER=ON.");
}

/* Start-up code and static libraries bring a few unwind entries and lines of their own, so presence proves nothing. */
enum { WANTED_UNWIND_PERCENT = 90, WANTED_LINES_PERCENT = 10 };

static void check_unwind_tables(struct doctor_report *report, struct elf_image *image,
                                const struct symbol_survey *survey)
{
    bool has_tables = elf_image_unwind_tables(image).eh_frame.size || elf_image_find_section(image, ".debug_frame") ||
                      elf_image_find_section(image, ".zdebug_frame");
    if (!has_tables && elf_image_is_go(image)) {
        add_verdict(report, true, "unwind tables", "none, but Go keeps frame pointers");
        return;
    }
    bool is_good = has_tables && survey->unwindable_bytes * 100 >= survey->code_bytes * WANTED_UNWIND_PERCENT;
    AUTO_FREE char *finding =
        string_printf("they cover %s of the code",
                      format_share((int64_t)survey->unwindable_bytes, (int64_t)survey->code_bytes, 0).text);
    add_verdict(report, is_good, "unwind tables", !has_tables ? "none" : survey->code_bytes ? finding : "present");
    if (is_good)
        return;
    add_remark(report, "Stacks are truncated in the rest, unless it keeps frame pointers.");
    add_fix(report, "compile with", "-fasynchronous-unwind-tables");
}

static void add_debug_file_fixes(struct doctor_report *report, const struct elf_facts *facts)
{
    if (!facts->build_id[0])
        return;
    add_fix(report, "with a debug file", "sear symbolize --debug-dir DIR");
    add_fix(report, "from a distribution", "sear symbolize --debuginfod");
}

static void check_symbols(struct doctor_report *report, const struct elf_facts *facts, struct symbol_sources sources)
{
    struct formatted count = format_count(sources.function_count);
    bool is_apart = sources.symbols_path && strcmp(sources.symbols_path, facts->path) != 0;
    AUTO_FREE char *finding = sources.symbols_path
                                  ? string_printf("%s functions%s%s", count.text, is_apart ? ", in " : "",
                                                  is_apart ? sources.symbols_path : "")
                                  : string_printf("stripped; %s functions are exported", count.text);
    add_verdict(report, sources.symbols_path, "symbols", finding);
    if (sources.symbols_path)
        return;
    add_remark(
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
    add_verdict(report, is_good, "debug info", sources.dwarf_path ? finding : "none found");
    if (is_good)
        return;
    if (elf_image_is_go(image)) {
        add_remark(report, "Inlined calls are charged to their callers. Build without -ldflags=-w and -s.");
        return;
    }
    add_remark(report, "Code without it has no lines, and its inlined calls are charged to their callers.");
    add_fix(report, "compile with", "-g  # which does not slow the program");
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
    add_verdict(report, !obstacle, "preloading", obstacle ? obstacle : "dynamically linked");
    if (obstacle)
        add_remark(report, "The timer engine and --heap cannot enter such a program. Use the perf or bpf engine.");
}

static void add_binary(struct doctor_report *report, struct elf_image *image, const struct debug_search *search)
{
    const struct elf_facts *facts = elf_image_facts(image);
    CLEANUP(symbolizer_destroy_at) struct symbolizer *symbolizer = symbolizer_create(image, search, OWN_ROOT);
    struct symbol_sources sources = symbolizer_sources(symbolizer);
    struct symbol_survey survey = symbolizer_survey(symbolizer);

    buffer_append_char(&report->text, '\n');
    text_append_escaped(&report->text, slice_from_string(facts->path));
    buffer_append_string(&report->text, "\n\n");
    add_verdict(report, facts->build_id[0], "build ID", facts->build_id[0] ? facts->build_id : "none");
    if (!facts->build_id[0]) {
        add_remark(report, "Only a debug link can tie a debug file to it.");
        add_fix(report, "link with",
                elf_image_is_go(image) ? "-ldflags=-B=gobuildid  # Go 1.22 or later" : "-Wl,--build-id");
    }
    check_unwind_tables(report, image, &survey);
    check_symbols(report, facts, sources);
    check_debug_information(report, image, sources, &survey);
    check_loading(report, image);
    for (struct error *problem; (problem = symbolizer_take_problem(symbolizer)); error_destroy(problem))
        add_verdict(report, false, "usable files", problem->message);
}

struct doctor_settings {
    struct debug_search search;
    struct remote_options remote;
};

static const struct option_spec options[] = {
    {"debug-dir", 0, "DIR", "look here too for the debug files of BINARY; may be repeated", option_store_strings,
     offsetof(struct doctor_settings, search.folders)},
    {0},
};

/* A bare name means the file here if there is one, and else the command. The path is real, as a recording's are. */
static char *locate(const char *name)
{
    char *path = realpath(name, NULL);
    struct slice rest = strchr(name, '/') ? SLICE("") : slice_from_string(getenv("PATH"));
    for (struct slice folder; !path && slice_split(&rest, ':', &folder);) {
        AUTO_FREE char *candidate = string_printf("%.*s/%s", SLICE_ARGUMENTS(folder), name);
        path = access(candidate, X_OK) == 0 ? realpath(candidate, NULL) : NULL;
    }
    return path ? path : memory_copy_string(name);
}

static struct error *open_binary(const char *name, struct elf_image **image)
{
    AUTO_FREE char *path = locate(name);
    struct error *error = elf_image_open(path, image);
    if (error && strstr(error->message, "no ELF signature"))
        error_advise(error, "For a script, name its interpreter.");
    return error;
}

static struct error *run(struct invocation *invocation)
{
    const struct doctor_settings *settings = invocation->settings;
    if (ssh_is_wanted(&settings->remote))
        return ssh_run_command(&settings->remote, invocation);
    if (invocation->operand_count > 1)
        return error_create(ERROR_USAGE, "doctor takes one binary, and was given %zu", invocation->operand_count);
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    if (invocation->operand_count)
        TRY(open_binary(invocation->operands[0], &image));

    struct machine machine;
    machine_read(&machine, "");
    machine_probe(&machine);
    struct doctor_report report = {.color = console_has_color(STDOUT_FILENO), .width = console_width(STDOUT_FILENO)};
    add_machine(&report, &machine);
    if (!html_page_has_viewer)
        add_missing_viewer(&report);
    if (image)
        add_binary(&report, image, &settings->search);
    struct error *error = console_write(STDOUT_FILENO, buffer_slice(&report.text));
    buffer_deinit(&report.text);
    return error;
}

const struct command doctor_command = {
    .name = "doctor",
    .rank = 80,
    .operands = "[BINARY]",
    .summary = "say what this machine and a binary allow, and how to mend each lack",
    .description =
        "Checks perf events, kernel names, Yama, locked memory, hardware counters and BPF for this user, and\n"
        "the unwind tables, symbols and debug info of BINARY. It changes nothing.\n",
    .groups =
        (const struct option_group[]){{"Options", options, 0},
                                      {"On another machine", ssh_options, offsetof(struct doctor_settings, remote)},
                                      {0}},
    .settings_size = sizeof(struct doctor_settings),
    .run = run,
};
