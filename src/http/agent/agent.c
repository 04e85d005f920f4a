#include "http/agent/agent.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/own_folder.h"
#include "http/agent/agent_state.h"
#include "http/agent/target.h"
#include "http/common/durable_file.h"
#include "http/common/names.h"

#define LAST_UPLOADS_NS (5 * NS_PER_SECOND)

static void agent_deinit(struct agent *agent)
{
    vector_for_each (assignment, &agent->assignments)
        assignment_destroy(*assignment);
    vector_deinit(&agent->assignments);
    spool_deinit(&agent->spool);
    api_deinit(&agent->api);
    fd_close(&agent->lock_fd);
    fd_close(&agent->signal_fd);
    memory_free(agent->host);
    memory_free(agent->recorder_path);
    memory_free(agent->state_path);
    memory_free(agent->trouble);
}

static struct error *check_settings(const struct agent_settings *settings)
{
    if (settings->poll_ns < 10 * NS_PER_MS || settings->poll_ns > 3600 * NS_PER_SECOND)
        return error_create(ERROR_USAGE, "--poll must be from 10ms to 1h");
    if (settings->spool_bytes < 1024)
        return error_create(ERROR_USAGE, "--spool-size must be at least 1k");
    if (settings->host)
        TRY(name_check("--host", slice_from_string(settings->host)));
    CLEANUP(buffer_deinit) struct buffer labels = {0};
    vector_for_each (label, &settings->labels)
        TRY(labels_add_pair(&labels, slice_from_string(*label)));
    return target_check_resolvers(&settings->resolvers);
}

/* By default each token has a folder of its own, so that several agents can run as one user. */
static char *choose_folder(const struct agent *agent)
{
    const char *given = agent->settings->data ?: getenv("STATE_DIRECTORY"), *home = getenv("HOME");
    const char *base = getenv("XDG_STATE_HOME");
    struct digest digest = secret_digest(agent->api.authorization);
    if (given)
        return memory_copy_string(given);
    if (base && *base)
        return string_printf("%s/sear/agent-%.8s", base, digest.text);
    return string_printf("%s/.local/state/sear/agent-%.8s", home && *home ? home : ".", digest.text);
}

static bool is_told_to_stop(UNUSED void *context)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && (sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM));
}

static bool has_passed(void *deadline_ns)
{
    return clock_now_ns() > *(int64_t *)deadline_ns;
}

static struct error *agent_init(struct agent *agent)
{
    const struct agent_settings *settings = agent->settings;
    TRY(check_settings(settings));
    TRY(api_init(&agent->api, &settings->client));
    agent->api.http.is_interrupted = is_told_to_stop;
    char machine[HOST_NAME_MAX + 1] = "";
    gethostname(machine, HOST_NAME_MAX);
    agent->host = memory_copy_string(settings->host ?: machine);
    TRY(own_folder_path("sear", &agent->recorder_path));

    AUTO_FREE char *folder = choose_folder(agent);
    AUTO_FREE char *spool_folder = string_printf("%s/spool", folder);
    agent->state_path = string_printf("%s/state.json", folder);
    TRY(error_advise(folder_claim(folder, (const char *const[]){"spool", "state.json", NULL})
                         ?: folder_lock(folder, "agent", &agent->lock_fd),
                     "--data names another folder."));
    TRY(spool_init(&agent->spool, spool_folder, settings->spool_bytes));
    state_load(agent);

    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGCHLD);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    agent->signal_fd = signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK);
    return agent->signal_fd < 0 ? error_from_system(errno, "cannot watch for signals") : NULL;
}

/* False once it is told to stop. */
static bool sleep_until(const struct agent *agent, int64_t time_ns)
{
    int64_t wait_ms = MAX(time_ns - clock_now_ns(), -1) / NS_PER_MS;
    poll(&(struct pollfd){agent->signal_fd, POLLIN}, 1, (int)MIN(wait_ms + (time_ns > clock_now_ns()), INT_MAX));
    for (struct signalfd_siginfo signal; read(agent->signal_fd, &signal, sizeof signal) > 0;)
        if (signal.ssi_signo != SIGCHLD)
            return false;
    return true;
}

static struct error *serve(struct agent *agent)
{
    for (int64_t next_ns = 0; sleep_until(agent, next_ns);) {
        if (clock_now_ns() >= agent->polls.next_ns)
            TRY(contact_poll(agent));
        if (agent->spool.entries.count && clock_now_ns() >= agent->uploads.next_ns)
            contact_upload(agent);
        next_ns = runs_tend(agent);
        next_ns = MIN(next_ns, agent->polls.next_ns);
        if (agent->spool.entries.count)
            next_ns = MIN(next_ns, agent->uploads.next_ns);
        state_save(agent);
    }

    /* A pod's spool ends with the pod. */
    runs_finish(agent);
    int64_t deadline_ns = clock_now_ns() + LAST_UPLOADS_NS;
    agent->api.http.is_interrupted = has_passed;
    agent->api.http.context = &deadline_ns;
    for (agent->uploads.failures = 0;
         agent->spool.entries.count && !agent->uploads.failures && !has_passed(&deadline_ns);)
        contact_upload(agent);
    agent->api.http.is_interrupted = NULL;
    agent->api.http.context = NULL;
    return NULL;
}

struct error *agent_run(struct invocation *invocation)
{
    if (invocation->operand_count > 1)
        return error_create(ERROR_USAGE, "'%s' is one argument too many: the token tells which agent this is",
                            invocation->operands[1]);
    CLEANUP(agent_deinit) struct agent agent = {invocation->settings, .lock_fd = -1, .signal_fd = -1};
    TRY(agent_init(&agent));
    struct error *error = serve(&agent);
    state_save(&agent);
    return error;
}
