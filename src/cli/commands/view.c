/* sear view: writes the page, and has sear-http serve it. Without that helper, the page becomes a file. */
#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "cli/http_helper.h"
#include "cli/selection_options.h"
#include "console/console.h"
#include "console/web_browser.h"
#include "formats/export/html_export.h"
#include "options/command.h"
#include "options/input_options.h"
#include "query/select/query.h"

struct view_settings {
    const char *listen;
    bool no_open, follow, until_eof;
    struct load_options input;
    struct selection selection;
};

#define FIELD(name) offsetof(struct view_settings, name)

static const struct option_spec options[] = {
    {"listen", 0, "ADDRESS", "serve on HOST:PORT, HOST or PORT (default: 127.0.0.1, any free port)",
     option_store_string, FIELD(listen)},
    {"follow", 0, NULL, "show a .sear file as it grows, while sear record writes it", option_store_true, FIELD(follow)},
    {"until-eof", 0, NULL, NULL, option_store_true, FIELD(until_eof)},
    {"no-open", 0, NULL, "print the address, and do not open a browser", option_store_true, FIELD(no_open)},
    {0},
};

static struct error *make_page(const struct invocation *invocation, struct buffer *page)
{
    const struct view_settings *settings = invocation->settings;
    const struct html_page_options page_options = {&settings->selection, invocation->operands};
    if (settings->follow) {
        struct selection cut, shown;
        selection_split(&settings->selection, &cut, &shown);
        if (!selection_is_empty(&cut))
            return error_advise(error_create(ERROR_USAGE, "--follow serves the whole file, and cannot select a part"),
                                "Select in the page instead.");
        html_page_write_follower(&page_options, page);
        return NULL;
    }
    CLEANUP(profile_destroy_at) struct profile *profile = NULL;
    TRY(input_load(&settings->input, invocation->operands, invocation->operand_count, &profile));
    if (selection_is_empty(&settings->selection)) {
        html_export(profile, &page_options, page);
        return NULL;
    }
    CLEANUP(query_engine_destroy_at) struct query_engine *engine = query_engine_create(profile);
    CLEANUP(query_destroy_at) struct query *query = NULL;
    TRY(query_create(engine, &settings->selection, &query));
    return html_export_selected(profile, query, invocation->operands, page);
}

/* In the current folder, under a name that no recording's own page has. */
static struct error *open_as_file(const struct invocation *invocation, struct slice page)
{
    const struct view_settings *settings = invocation->settings;
    const char *first = invocation->operand_count ? invocation->operands[0] : DEFAULT_PROFILE_PATH;
    struct slice stem = slice_from_string(strcmp(first, "-") == 0 ? DEFAULT_PROFILE_PATH : basename(first));
    if (slice_ends_with(stem, ".sear"))
        stem.size -= strlen(".sear");
    AUTO_FREE char *path = string_printf("%.*s.view.html", SLICE_ARGUMENTS(stem));
    TRY(file_write(path, page));
    console_warn("there is no sear-http to serve the page, so it is a file");
    AUTO_FREE char *line = string_printf("%s\n", path);
    TRY(console_write(STDOUT_FILENO, slice_from_string(line)));
    if (!settings->no_open && web_browser_can_open())
        console_warn_error(web_browser_open(path));
    return NULL;
}

static struct error *run(struct invocation *invocation)
{
    const struct view_settings *settings = invocation->settings;
    if (settings->follow && invocation->operand_count > 1)
        return error_create(ERROR_USAGE, "--follow takes one file");
    CLEANUP(fd_close) int fd = memfd_create("sear-page", 0);
    if (fd < 0)
        return error_from_system(errno, "cannot keep the page in memory");
    CLEANUP(buffer_deinit) struct buffer page = {0};
    TRY(make_page(invocation, &page));
    if (!settings->follow && !settings->listen && !http_helper_exists())
        return open_as_file(invocation, buffer_slice(&page));
    int code = fd_write_all(fd, page.data, page.size);
    if (code)
        return error_from_system(code, "cannot keep the page in memory");

    AUTO_FREE char *fd_text = string_printf("%d", fd);
    const char *arguments[10] = {"--page-fd", fd_text, "--listen", settings->listen ?: "127.0.0.1"},
               **next = arguments + 4;
    if (settings->no_open)
        *next++ = "--no-open";
    if (settings->until_eof)
        *next++ = "--until-eof";
    if (settings->follow) {
        *next++ = "--follow";
        *next = invocation->operand_count ? invocation->operands[0] : DEFAULT_PROFILE_PATH;
    }
    return http_helper_exec("view", arguments);
}

const struct command view_command = {
    .name = "view",
    .rank = 25,
    .operands = "[FILE...]",
    .summary = "explore a profile in the browser",
    .description =
        "Serves the viewer until Ctrl-C, prints its address, and opens it on a terminal with a display. Only\n"
        "someone who has that address, with its token, can read the profile. With selecting options, the page\n"
        "holds only what they select. `sear convert -o FILE.html` writes the same page to a file.\n\n"
        "  sear view\n"
        "  sear view perf.data --thread 'worker-*' --listen 8080",
    .groups = (const struct option_group[]){{"Options", options},
                                            SELECTION_OPTION_GROUP(struct view_settings, selection),
                                            {"Input", input_options, FIELD(input)},
                                            {0}},
    .settings_size = sizeof(struct view_settings),
    .run = run,
};
