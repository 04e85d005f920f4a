#include "cli/diff_recording.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/number_format.h"
#include "cli/record_options.h"
#include "console/console.h"
#include "formats/import/load.h"
#include "profile/builder.h"

enum { BAR_WIDTH = 24, SHOWN_OUTPUT_BYTES = 32 << 10 };

/* Above the usual rate, since the smallest change that can be seen shrinks with the square root of the samples. */
enum { DIFF_RATE_HZ = 4999 };

struct turn {
    enum diff_side side;
    int64_t number; /* from 1; 0 for a warm-up */
};

static const char *side_name(enum diff_side side)
{
    return side == DIFF_BASE ? "base" : "new";
}

static void show_progress(struct turn turn, int64_t done, int64_t count, int64_t elapsed_ns)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};
    buffer_append_string(&line, "\r\033[K");
    for (int64_t cell = 0; cell < BAR_WIDTH; cell++)
        buffer_append_string(&line, cell < done * BAR_WIDTH / count ? "█" : "░");
    buffer_printf(&line, " %lld/%lld  %s%s", (long long)done, (long long)count, side_name(turn.side),
                  turn.number ? "" : ", warming up");
    if (done)
        buffer_printf(&line, ", %s left", format_duration(elapsed_ns / done * (count - done)).text);
    error_destroy(console_write(STDERR_FILENO, buffer_slice(&line)));
}

static void clear_progress(void)
{
    if (console_can_redraw(STDERR_FILENO))
        error_destroy(console_write(STDERR_FILENO, SLICE("\r\033[K")));
}

/* In a process of its own, each run starts from the same state, and its output and profile need no file. */
static _Noreturn void record_in_child(const struct diff_recording *recording, enum diff_side side, int profile_fd,
                                      int output_fd)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (dup2(nothing, STDIN_FILENO) < 0 || dup2(profile_fd, STDOUT_FILENO) < 0 || dup2(output_fd, STDERR_FILENO) < 0)
        _exit(EXIT_OWN_ERROR);
    const char *command[] = {"sh", "-c", recording->commands.items[side], NULL};
    struct invocation invocation = {.operands = command, .operand_count = ARRAY_COUNT(command) - 1};
    struct record_options options = recording->record;
    options.output = "-";
    options.rate_hz = options.rate_hz ? options.rate_hz : DIFF_RATE_HZ;
    struct any_recorder recorder;
    struct error *error = record_to_file(&options, &(struct remote_options){0}, &invocation, &recorder);
    record_end(recorder, error, &invocation);
    _exit(invocation.status);
}

static struct error *report_failure(const struct diff_recording *recording, struct turn turn, int status, int output_fd)
{
    clear_progress();
    off_t size = lseek(output_fd, 0, SEEK_END);
    lseek(output_fd, MAX(size - SHOWN_OUTPUT_BYTES, 0), SEEK_SET);
    CLEANUP(buffer_deinit) struct buffer output = {0};
    if (fd_read_all(output_fd, (size_t)SHOWN_OUTPUT_BYTES * 2, &output) == 0 && output.size) {
        buffer_append_repeated(&output, '\n', output.data[output.size - 1] != '\n');
        error_destroy(console_write(STDERR_FILENO, buffer_slice(&output)));
    }
    AUTO_FREE char *which = turn.number ? string_printf("run %lld", (long long)turn.number) : NULL;
    struct error *error =
        error_create(ERROR_FAILED, "%s of the %s side failed with status %d: %s", which ? which : "the warm-up",
                     side_name(turn.side), WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
                     recording->commands.items[turn.side]);
    return error_advise(error, "%s Nothing was compared.",
                        size > SHOWN_OUTPUT_BYTES ? "The end of its output is above."
                        : size > 0                ? "Its output is above."
                                                  : "It printed nothing.");
}

static struct error *take_profile(const struct diff_recording *recording, struct turn turn, int profile_fd,
                                  profile_vector *profiles)
{
    AUTO_FREE char *path = string_printf("/proc/self/fd/%d", profile_fd);
    if (recording->keep) {
        CLEANUP(buffer_deinit) struct buffer content = {0};
        TRY(file_read(path, SIZE_MAX / 2, &content));
        AUTO_FREE char *kept =
            string_printf("%s/%s-%lld.sear", recording->keep, side_name(turn.side), (long long)turn.number);
        TRY(file_write(kept, buffer_slice(&content)));
    }
    CLEANUP(load_warnings_deinit) struct load_warnings warnings = {0};
    struct profile *profile;
    TRY(profile_load((const char *[]){path}, 1, &(struct load_options){0}, &warnings, &profile));
    profile->run.title = profile->run.command = profile_intern_string(profile, recording->commands.items[turn.side]);
    vector_push(profiles, profile);
    return NULL;
}

static struct error *record_turn(const struct diff_recording *recording, struct turn turn, profile_vector *profiles)
{
    CLEANUP(fd_close) int profile_fd = memfd_create("profile", MFD_CLOEXEC);
    CLEANUP(fd_close) int output_fd = memfd_create("output", MFD_CLOEXEC);
    pid_t child = profile_fd < 0 || output_fd < 0 ? -1 : fork();
    if (child < 0)
        return error_from_system(errno, "cannot start a run");
    if (child == 0)
        record_in_child(recording, turn.side, profile_fd, output_fd);
    int status;
    if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        return error_from_system(errno, "cannot wait for a run");
    if (status)
        return report_failure(recording, turn, status, output_fd);
    return turn.number ? take_profile(recording, turn, profile_fd, profiles) : NULL;
}

struct error *diff_record(const struct diff_recording *recording, profile_vector profiles[DIFF_SIDES])
{
    if (recording->keep)
        TRY(output_folder_make(recording->keep));
    int64_t count = DIFF_SIDES * (recording->warm_up_count + recording->run_count), start_ns = clock_now_ns();
    struct error *error = NULL;
    for (int64_t done = 0; done < count && !error; done++) {
        /* Base, new, new, base: a steady trend in the machine's speed then falls on both sides alike. */
        int64_t number = MAX(done / DIFF_SIDES - recording->warm_up_count + 1, 0);
        struct turn turn = {(done + (number && number % 2 == 0)) % DIFF_SIDES, number};
        if (console_can_redraw(STDERR_FILENO))
            show_progress(turn, done, count, clock_now_ns() - start_ns);
        error = record_turn(recording, turn, &profiles[turn.side]);
    }
    clear_progress();
    return error;
}
