#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <unistd.h>

#include "base/file.h"
#include "base/number_format.h"
#include "binary/symbols/name_profile.h"
#include "binary/symbols/symbolizer.h"
#include "console/console.h"
#include "console/progress_line.h"
#include "formats/io/sear_file.h"
#include "options/command.h"
#include "options/input_options.h"
#include "profile/builder.h"
#include "render/text/text.h"

struct symbolize_settings {
    struct debug_search search;
    const char *output;
    string_vector addresses;
};

#define FIELD(name) offsetof(struct symbolize_settings, name)

static const struct option_spec options[] = {
    {"debug-dir", 0, "DIR", "look here for debug files and binaries; may be repeated", option_store_strings,
     FIELD(search.folders)},
    {"debuginfod", 0, NULL, "fetch what is missing from the servers in DEBUGINFOD_URLS", option_store_true,
     FIELD(search.debuginfod)},
    {"output", 'o', "OUT", "write the named profile here, and leave FILE as it is", option_store_string, FIELD(output)},
    {"address", 0, "HEX[,HEX]", "FILE is a binary: print the calls at these ELF addresses", option_store_strings,
     FIELD(addresses)},
    {0},
};

static void append_chain(struct buffer *out, const char *module, uint64_t address, const struct named_frame *frame)
{
    for (; frame; frame = frame->inlined_into) {
        buffer_printf(out, "0x%" PRIx64 "\t", address);
        if (frame->function->name) {
            text_append_escaped(out, slice_from_string(frame->function->name));
        } else {
            text_append_escaped(out, slice_basename(slice_from_string(module)));
            buffer_printf(out, "+0x%" PRIx64, frame->function->start);
        }
        buffer_append_char(out, '\t');
        text_append_escaped(out, slice_from_string(frame->file));
        buffer_printf(out, "\t%u\n", frame->line);
    }
}

static struct error *name_addresses(const struct symbolize_settings *settings, const char *path)
{
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    AUTO_FREE char *real_path = realpath(path, NULL);
    TRY(elf_image_open(real_path ? real_path : path, &image));
    CLEANUP(symbolizer_destroy_at)
    struct symbolizer *symbolizer = symbolizer_create(image, &settings->search, OWN_ROOT);
    CLEANUP(buffer_deinit) struct buffer out = {0};
    vector_for_each (list, &settings->addresses)
        for (struct slice rest = slice_from_string(*list), word; slice_split(&rest, ',', &word);) {
            uint64_t address;
            if (!slice_to_u64(slice_skip(word, slice_starts_with(word, "0x") ? 2 : 0), 16, &address))
                return error_create(ERROR_USAGE, "--address: '%.*s' is not a number in hex", SLICE_ARGUMENTS(word));
            append_chain(&out, path, address, symbolizer_resolve(symbolizer, address));
        }
    for (struct error *problem; (problem = symbolizer_take_problem(symbolizer));)
        console_warn_error(problem);
    return console_write(STDOUT_FILENO, buffer_slice(&out));
}

/* The kernel grants a read lease only on a file that nobody has open for writing. */
static bool is_being_written(int fd)
{
    sighandler_t earlier = signal(SIGIO, SIG_IGN);
    bool is_refused = fcntl(fd, F_SETLEASE, F_RDLCK) && errno == EAGAIN;
    fcntl(fd, F_SETLEASE, F_UNLCK);
    signal(SIGIO, earlier);
    return is_refused;
}

static struct error *check_replaceable(const char *path)
{
    CLEANUP(fd_close) int fd = strcmp(path, "-") == 0 ? -1 : open_regular_file(OWN_ROOT, path);
    char start[64];
    ssize_t size = fd < 0 ? 0 : read(fd, start, sizeof start);
    if (size <= 0 || !profile_encoding_detect((struct slice){start, (size_t)size}))
        return error_advise(error_create(ERROR_USAGE, "cannot rewrite %s: it is not a plain .sear file", path),
                            "Name a new file with -o OUT.sear.");
    if (is_being_written(fd))
        return error_advise(error_create(ERROR_FAILED, "cannot rewrite %s: it is still being recorded", path),
                            "Wait for the recording to end, or name a new file with -o OUT.sear.");
    return NULL;
}

/* Returns how many addresses gained something. */
static size_t describe_naming(const struct profile *profile, const module_naming_vector *report, struct buffer *out)
{
    size_t improved = 0;
    vector_for_each (naming, report) {
        text_append_escaped(out, profile_slice(profile, profile->modules.items[naming->module].name));
        if (naming->improved)
            buffer_printf(out, ": %s of %s addresses gained a name or a line", format_count(naming->improved).text,
                          format_count(naming->addresses).text);
        else
            buffer_append_string(out, ": nothing new");
        if (naming->unnamed)
            buffer_printf(out, "; %s without a name", format_count(naming->unnamed).text);
        buffer_append_char(out, '\n');
        improved += naming->improved;
    }
    return improved;
}

static struct error *name_profile(const struct symbolize_settings *settings, const char *path)
{
    CLEANUP(profile_destroy_at) struct profile *profile = NULL;
    TRY(input_load(&(struct load_options){.debug_dirs = settings->search.folders}, &path, 1, &profile));
    if (!settings->output)
        TRY(check_replaceable(path));

    CLEANUP(module_naming_deinit) module_naming_vector report = {0};
    progress_line_show();
    profile_name_from_binaries(profile, &settings->search, &report);
    profile_finish(profile);
    progress_line_hide();
    CLEANUP(buffer_deinit) struct buffer text = {0};
    size_t improved = describe_naming(profile, &report, &text);
    vector_for_each (naming, &report) {
        console_warn_error(naming->problem);
        naming->problem = NULL;
    }

    const char *output = settings->output ? settings->output : path;
    bool writes = improved || settings->output;
    if (writes) {
        CLEANUP(buffer_deinit) struct buffer bytes = {0};
        sear_file_encode(profile, &bytes);
        TRY(file_write(output, buffer_slice(&bytes)));
    }
    text_append_escaped(&text, slice_from_string(output));
    buffer_append_string(&text, writes ? " is written\n" : " is unchanged\n");
    return console_write(STDERR_FILENO, buffer_slice(&text));
}

static struct error *run(struct invocation *invocation)
{
    const struct symbolize_settings *settings = invocation->settings;
    if (invocation->operand_count > 1)
        return error_create(ERROR_USAGE, "symbolize takes one file, and was given %zu", invocation->operand_count);
    vector_for_each (folder, &settings->search.folders)
        if (access(*folder, R_OK))
            return error_from_system(errno, "cannot read --debug-dir %s", *folder);
    if (settings->addresses.count && (!invocation->operand_count || settings->output))
        return error_create(ERROR_USAGE, "--address takes a binary as FILE, and no --output");
    const char *path = invocation->operand_count ? invocation->operands[0] : DEFAULT_PROFILE_PATH;
    return settings->addresses.count ? name_addresses(settings, path) : name_profile(settings, path);
}

const struct command symbolize_command = {
    .name = "symbolize",
    .rank = 45,
    .operands = "[FILE]",
    .summary = "name a profile afterwards, from debug files",
    .description =
        "Adds functions, inlined calls and lines to a profile of stripped binaries. A file is used only if its\n"
        "build ID is the one recorded. FILE is replaced in one step, and only if something was gained.\n"
        "\n"
        "  sear symbolize profile.sear --debug-dir build/debug\n"
        "  DEBUGINFOD_URLS=http://localhost:8002 sear symbolize --debuginfod\n"
        "  sear symbolize ./server --address 0x4a31c\n",
    .groups = (const struct option_group[]){{"Options", options, 0}, {0}},
    .settings_size = sizeof(struct symbolize_settings),
    .run = run,
};
