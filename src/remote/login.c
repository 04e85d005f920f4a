#include "remote/login.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/progress.h"
#include "console/progress_line.h"
#include "remote/bootstrap.h"
#include "remote/messages.h"
#include "remote/portable_file.h"

/* One for each folder that the script tries. */
enum { MOST_TRANSFERS = 4 };

enum { READ_SIZE = 16 << 10, STATUS_OF_SSH_ITSELF = 255 };

struct login_state {
    struct remote_login *login;
    struct portable_file files[PORTABLE_CPU_COUNT];
    struct buffer leaving, noise;
    size_t sent, transfers;
};

static void login_state_deinit(struct login_state *state)
{
    for (size_t cpu = 0; cpu < PORTABLE_CPU_COUNT; cpu++)
        portable_file_deinit(&state->files[cpu]);
    buffer_deinit(&state->leaving);
    buffer_deinit(&state->noise);
}

static struct error *interrupt(struct remote_login *login, int signal_number)
{
    login->interruption = signal_number;
    return error_create(ERROR_FAILED, "interrupted while connecting to %s", login->host);
}

static struct error *explain_end(struct login_state *state)
{
    struct remote_login *login = state->login;
    ssh_process_end(&login->ssh, 2 * NS_PER_SECOND);
    int status = login->ssh.wait_status;
    if (WIFSIGNALED(status) && (WTERMSIG(status) == SIGINT || WTERMSIG(status) == SIGQUIT))
        return interrupt(login, WTERMSIG(status));
    if (state->transfers)
        return error_create(ERROR_FAILED, "lost the connection to %s while sending sear there", login->host);
    if (WIFSIGNALED(status) || WEXITSTATUS(status) == STATUS_OF_SSH_ITSELF)
        return error_create(ERROR_FAILED, "cannot connect to %s: ssh has failed", login->host);

    struct error *error = error_create(ERROR_FAILED, "cannot start sear on %s: its shell ended with status %d",
                                       login->host, WEXITSTATUS(status));
    buffer_append_slice(&state->noise, buffer_slice(&login->arrived));
    struct slice noise = slice_trim(buffer_slice(&state->noise));
    if (noise.size)
        error_advise(error, "It said: %.*s", SLICE_ARGUMENTS(noise));
    return error_advise(error, "The account must be allowed to run commands with sh.");
}

/* Sends and receives a little. */
static struct error *exchange(struct login_state *state)
{
    struct remote_login *login = state->login;
    struct ssh_process *ssh = &login->ssh;
    struct slice rest = slice_skip(buffer_slice(&state->leaving), state->sent);
    struct pollfd watched[] = {{ssh->from_fd, POLLIN},
                               {rest.size ? ssh->to_fd : -1, POLLOUT},
                               {ssh->errors_fd, POLLIN},
                               {login->signals->fd, POLLIN}};
    poll(watched, ARRAY_COUNT(watched), -1);
    struct signal_news news = signal_watch_read(login->signals, &(struct launch){0});
    login->toggles_pause ^= news.toggles_pause;
    if (news.stop)
        return interrupt(login, news.stop);
    ssh_process_attend(ssh);

    if (watched[1].revents) {
        ssize_t size = write(ssh->to_fd, rest.data, rest.size);
        state->sent += size >= 0 ? (size_t)size : errno == EPIPE ? rest.size : 0;
        progress_count(state->sent, state->leaving.size);
    }
    ssize_t size = read(ssh->from_fd, buffer_reserve(&login->arrived, READ_SIZE), READ_SIZE);
    login->arrived.size += (size_t)MAX(size, 0);
    return size == 0 || (size < 0 && ssh->has_ended) ? explain_end(state) : NULL;
}

static struct error *await_line(struct login_state *state, struct bootstrap_line *line)
{
    while (!(*line = bootstrap_take_line(&state->login->arrived, &state->noise)).answer)
        TRY(exchange(state));
    return NULL;
}

static size_t find_cpu(const char *name)
{
    size_t cpu = 0;
    while (cpu < PORTABLE_CPU_COUNT && strcmp(portable_cpus[cpu], name) != 0)
        cpu++;
    return cpu;
}

/* Replaces `line` with the answer. */
static struct error *send_file(struct login_state *state, struct bootstrap_line *line)
{
    size_t cpu = find_cpu(line->detail);
    if (cpu == PORTABLE_CPU_COUNT || !state->files[cpu].path || state->transfers++ == MOST_TRANSFERS)
        return error_create(ERROR_BAD_INPUT, "cannot start sear on %s: it asks for what was not offered",
                            state->login->host);
    const struct portable_file *file = &state->files[cpu];
    CLEANUP(buffer_deinit) struct buffer packed = {0};
    if (line->takes_gzip)
        portable_file_compress(file, &packed);
    struct slice content = line->takes_gzip ? buffer_slice(&packed) : file->bytes;
    state->leaving.size = state->sent = 0;
    buffer_printf(&state->leaving, "%zu %zu\n", content.size, file->bytes.size);
    buffer_append_slice(&state->leaving, content);

    progress_line_show();
    progress_begin("sending sear to %s", state->login->host);
    struct error *error = await_line(state, line);
    progress_line_hide();
    return error;
}

static struct error *judge(const struct login_state *state, const struct bootstrap_line *line)
{
    if (line->answer == BOOTSTRAP_NO_FOLDER)
        return error_advise(error_create(ERROR_FAILED, "a program cannot be stored and run in any of %s", line->detail),
                            "Make room in one of them, or set XDG_CACHE_HOME there to a folder that is not noexec.");
    if (line->answer == BOOTSTRAP_READY && strcmp(line->detail, REMOTE_DIALECT) == 0)
        return state->sent == state->leaving.size ? NULL : error_create(ERROR_BAD_INPUT, "it answers out of turn");
    if (line->answer == BOOTSTRAP_READY)
        return error_advise(
            error_create(ERROR_FAILED, "the portable sear is version %s, and this is " REMOTE_DIALECT, line->detail),
            "Run `make portable` again.");
    size_t cpu = slice_starts_with(slice_from_string(line->detail), "Linux ")
                     ? find_cpu(line->detail + strlen("Linux "))
                     : PORTABLE_CPU_COUNT;
    if (cpu < PORTABLE_CPU_COUNT)
        return portable_file_explain_lack(portable_cpus[cpu]);
    return error_create(ERROR_UNSUPPORTED, "it runs %s, and sear needs Linux on x86_64 or aarch64", line->detail);
}

/* Hashing the files takes no time of its own, since ssh is connecting meanwhile. */
static void offer_files(struct login_state *state)
{
    for (size_t cpu = 0; cpu < PORTABLE_CPU_COUNT; cpu++) {
        if (state->files[cpu].path)
            portable_file_append_name(&state->files[cpu], portable_cpus[cpu], &state->leaving);
        else
            buffer_append_char(&state->leaving, '-');
        buffer_append_char(&state->leaving, cpu + 1 < PORTABLE_CPU_COUNT ? ' ' : '\n');
    }
}

struct error *remote_login_run(struct remote_login *login)
{
    CLEANUP(login_state_deinit) struct login_state state = {login};
    bool has_any = false;
    for (size_t cpu = 0; cpu < PORTABLE_CPU_COUNT; cpu++) {
        portable_file_find(&state.files[cpu], portable_cpus[cpu]);
        has_any |= state.files[cpu].path != NULL;
    }
    if (!has_any)
        return portable_file_explain_lack(PORTABLE_OWN_CPU);

    TRY(ssh_process_start(&login->ssh, login->host, bootstrap_command));
    fcntl(login->ssh.to_fd, F_SETFL, O_NONBLOCK);
    fcntl(login->ssh.from_fd, F_SETFL, O_NONBLOCK);
    offer_files(&state);
    struct bootstrap_line line;
    TRY(await_line(&state, &line));
    ssh_process_reclaim_terminal(&login->ssh);
    while (line.answer == BOOTSTRAP_SEND)
        TRY(send_file(&state, &line));
    return error_wrap(judge(&state, &line), "cannot start sear on %s", login->host);
}
