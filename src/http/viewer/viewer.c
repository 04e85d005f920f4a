#include "http/viewer/viewer.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "console/console.h"
#include "console/web_browser.h"
#include "http/viewer/page_server.h"
#include "render/page/html_page.h"

struct viewer_settings {
    int64_t page_fd;
    const char *listen, *follow;
    bool no_open;
    bool until_eof; /* for --live: serve until standard input ends, not until Ctrl-C */
};

static const struct option_spec options[] = {
    {"page-fd", .argument = "FD", .store = option_store_integer, offsetof(struct viewer_settings, page_fd)},
    {"listen", .argument = "ADDRESS", .store = option_store_string, offsetof(struct viewer_settings, listen)},
    {"follow", .argument = "FILE", .store = option_store_string, offsetof(struct viewer_settings, follow)},
    {"until-eof", .store = option_store_true, offsetof(struct viewer_settings, until_eof)},
    {"no-open", .store = option_store_true, offsetof(struct viewer_settings, no_open)},
    {0},
};

/* The mapping lasts as long as the process. */
static struct error *map_page(int fd, struct slice *page)
{
    struct stat status;
    void *start = fstat(fd, &status) ? MAP_FAILED : mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (start == MAP_FAILED)
        return error_from_system(errno, "cannot read the page to serve");
    close(fd);
    *page = (struct slice){start, (size_t)status.st_size};
    return NULL;
}

/* The URL alone goes to stdout, for scripts. */
static struct error *announce(const struct viewer_settings *settings, const struct page_server *server)
{
    if (!server->listener->is_loopback)
        console_warn("other machines can reach this address, and its traffic is not encrypted");
    AUTO_FREE char *line = string_printf("%s%s\n", settings->until_eof ? "sear: live at " : "", server->url);
    TRY(console_write(STDOUT_FILENO, slice_from_string(line)));
    if (!html_page_has_viewer)
        console_warn("this sear was built without the viewer, so the page holds the flame graph alone");
    if (!settings->no_open && web_browser_can_open())
        console_warn_error(web_browser_open(server->ticket_url));
    if (settings->until_eof || !isatty(STDERR_FILENO))
        return NULL;
    return console_write(STDERR_FILENO, SLICE("Serving the profile at that address. Press Ctrl-C to stop.\n"));
}

/* A page that is following gets the end of the file, and a moment for that to arrive. */
static void serve_until_eof(const struct page_server *server)
{
    const int64_t absence_ns = 3 * NS_PER_SECOND, timeout_ns = 10 * NS_PER_SECOND;
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
        continue;
    int64_t end_ns = clock_now_ns() + timeout_ns;
    while (clock_now_ns() < end_ns && clock_now_ns() < server->follower_seen_ns + absence_ns)
        nanosleep(&(struct timespec){.tv_nsec = 20 * NS_PER_MS}, NULL);
    while (clock_now_ns() < end_ns && server->sending)
        nanosleep(&(struct timespec){.tv_nsec = 20 * NS_PER_MS}, NULL);
}

static struct error *run(struct invocation *invocation)
{
    const struct viewer_settings *settings = invocation->settings;
    if (!html_page_has_viewer && settings->follow)
        return error_advise(
            error_create(ERROR_UNSUPPORTED, "this sear was built without the viewer, which alone follows a recording"),
            "Use `sear top`, or build it with -DSEAR_WITH_VIEWER=ON.");
    struct slice page = {0};
    TRY(map_page((int)settings->page_fd, &page));
    CLEANUP(followed_file_deinit) struct followed_file file = {.fd = -1};
    if (settings->follow)
        TRY(followed_file_init(&file, settings->follow));
    CLEANUP(listener_deinit) struct listener listener = {.fd = -1};
    TRY(listener_open(&listener, settings->listen));

    /* Blocked before the server's thread starts, so that only sigwait() takes them. */
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGINT);
    sigaddset(&endings, SIGTERM);
    if (!settings->until_eof)
        pthread_sigmask(SIG_BLOCK, &endings, NULL);

    CLEANUP(page_server_deinit) struct page_server server = {&listener, page, settings->follow ? &file : NULL};
    TRY(page_server_start(&server));
    TRY(announce(settings, &server));
    if (settings->until_eof)
        serve_until_eof(&server);
    else
        sigwait(&endings, &(int){0});
    return NULL;
}

const struct command viewer_command = {
    .name = "view",
    .summary = "serve the page in --page-fd",
    .groups = (const struct option_group[]){{.options = options}, {0}},
    .settings_size = sizeof(struct viewer_settings),
    .defaults = &(const struct viewer_settings){.page_fd = -1, .listen = ""},
    .run = run,
};
