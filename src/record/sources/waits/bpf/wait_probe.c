#include "record/sources/waits/wait_probe.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/thread.h"
#include "linux/bpf/stack_ring.h"
#include "record/sources/waits/bpf/wait_probe_layout.h"
#include "record/sources/waits/calls.h"
#include "record/sources/waits/snapshot.h"

extern const char wait_probe_bpf[];
extern const size_t wait_probe_bpf_size;

enum { MAX_SAMPLES_PER_SECOND = 3000 };
#define SHORTEST_PERIOD_NS NS_PER_MS
#define LONGEST_PERIOD_NS NS_PER_SECOND
#define REVIEW_INTERVAL_NS (50 * NS_PER_MS)

struct wait_probe {
    size_t cpu_count;
    pthread_t loader;
    bool is_loading;
    struct error *load_error;

    struct recording *recording;
    struct wait_accounting *accounting;
    struct bpf_object *object;
    VECTOR(struct bpf_link *) links;
    struct stack_ring stacks;
    struct ring_buffer *wakeups;
    struct feed wakeup_feed;
    struct buffer path;
    bool samples_stacks, is_paused;
    int64_t period_ns, reviewed_ns, sample_count;
};

void wait_probe_destroy(struct wait_probe *probe)
{
    if (!probe)
        return;
    wait_probe_await(probe);
    vector_for_each (link, &probe->links)
        bpf_link__destroy(*link);
    vector_deinit(&probe->links);
    ring_buffer__free(probe->wakeups);
    stack_ring_deinit(&probe->stacks);
    bpf_object__close(probe->object);
    buffer_deinit(&probe->path);
    error_destroy(probe->load_error);
    memory_free(probe);
}

static enum file_kind find_file(struct wait_probe *probe, const struct ring_sample *taken, int fd)
{
    const __u64 *details = taken->details;
    if (S_ISSOCK(details[DETAIL_MODE])) {
        bool is_internet = details[DETAIL_SOCKET_FAMILY] == AF_INET || details[DETAIL_SOCKET_FAMILY] == AF_INET6;
        return details[DETAIL_SOCKET_FAMILY] == AF_UNIX                    ? FILE_KIND_UNIX
               : is_internet && details[DETAIL_SOCKET_TYPE] == SOCK_STREAM ? FILE_KIND_TCP
               : is_internet && details[DETAIL_SOCKET_TYPE] == SOCK_DGRAM  ? FILE_KIND_UDP
                                                                           : FILE_KIND_SOCKET;
    }
    uint64_t inode = 0;
    enum file_kind kind = read_file_kind(taken->tid, fd, &probe->path, &inode);
    if (kind && inode == details[DETAIL_INODE])
        return kind;
    probe->path.size = 0;
    mode_t mode = (mode_t)details[DETAIL_MODE];
    return S_ISFIFO(mode) ? FILE_KIND_PIPE : S_ISREG(mode) || S_ISDIR(mode) ? FILE_KIND_FILE : FILE_KIND_NONE;
}

static void take_stack(void *context, const struct ring_sample *taken, const struct sample *sample)
{
    static const uint8_t argument_places[SYSCALL_ARGUMENTS] = {PT_ARGUMENTS};

    struct wait_probe *probe = context;
    struct task_moment at = {taken->pid, taken->tid, (int64_t)taken->time_ns};
    probe->sample_count++;
    if (taken->event_id == SAMPLE_OF_RELEASE) {
        struct task_moment woken = {(uint32_t)taken->details[0], (uint32_t)taken->details[1], at.time_ns};
        wait_accounting_add_release(probe->accounting, woken, at, sample);
        return;
    }
    struct sampled_wait wait = {at, (int64_t)taken->details[DETAIL_LENGTH], (int64_t)taken->period};
    wait.call.number =
        (int32_t)taken->registers[PT_SYSCALL] < 0 ? SYSCALL_FAULT : (int32_t)taken->registers[PT_SYSCALL];
    for (size_t i = 0; i < SYSCALL_ARGUMENTS; i++)
        wait.call.arguments[i] = taken->registers[argument_places[i]];
    probe->path.size = 0;
    if (waiting_call_of(&wait.call).has_fd)
        wait.call.file_kind = find_file(probe, taken, (int)wait.call.arguments[0]);
    wait.path = buffer_slice(&probe->path);
    wait_accounting_add_sampled(probe->accounting, &wait, sample);
}

static int queue_wakeup(void *context, void *data, UNUSED size_t size)
{
    struct wait_probe *probe = context;
    const struct wakeup *wakeup = data;
    void *copy =
        collector_reserve(probe->recording->collector, &probe->wakeup_feed, (int64_t)wakeup->time_ns, sizeof *wakeup);
    if (copy)
        memcpy(copy, wakeup, sizeof *wakeup);
    return 0;
}

static void drain_wakeups(void *context, UNUSED struct collector *collector)
{
    struct wait_probe *probe = context;
    ring_buffer__consume(probe->wakeups);
}

static void take_wakeup(void *context, struct slice bytes, int64_t time_ns)
{
    struct wait_probe *probe = context;
    const struct wakeup *wakeup = (const void *)bytes.data;
    struct thread_event event = {
        THREAD_WOKEN, {wakeup->pid, wakeup->tid, time_ns}, {wakeup->waker_pid, wakeup->waker_tid, time_ns}};
    sink_add_thread_event(&probe->recording->sink, &event);
}

static void publish_settings(struct wait_probe *probe)
{
    uint32_t first = 0;
    struct wait_settings settings = {probe->is_paused ? 0 : (uint64_t)probe->period_ns};
    bpf_map_update_elem(bpf_object__find_map_fd_by_name(probe->object, "wait_settings"), &first, &settings, BPF_ANY);
    wait_accounting_set_sampling(probe->accounting, probe->samples_stacks ? probe->period_ns : 0);
}

static struct error *attach_programs(struct wait_probe *probe)
{
    struct bpf_program *program;
    bpf_object__for_each_program(program, probe->object)
    {
        bool is_optional = strcmp(bpf_program__name(program), "end_wait") == 0;
        struct bpf_link *link = bpf_program__attach(program);
        if (!link && !is_optional)
            return error_from_system(errno, "cannot attach to %s", bpf_program__section_name(program));
        if (link)
            vector_push(&probe->links, link);
        probe->samples_stacks |= link && is_optional;
    }
    return NULL;
}

static struct error *load(struct wait_probe *probe)
{
    CLEANUP(fd_close) int types_fd = -1;
    TRY(embedded_bpf_open_with_types((struct slice){wait_probe_bpf, wait_probe_bpf_size}, &probe->object, &types_fd));
    TRY(stack_ring_load(&probe->stacks, probe->object, probe->cpu_count, MAX_SAMPLES_PER_SECOND));
    probe->wakeups =
        ring_buffer__new(bpf_object__find_map_fd_by_name(probe->object, "wakeups"), queue_wakeup, probe, NULL);
    return probe->wakeups ? NULL : error_from_system(errno, "cannot map the ring of wake-ups");
}

static void *run_loader(void *argument)
{
    struct wait_probe *probe = argument;
    probe->load_error = load(probe);
    return NULL;
}

struct wait_probe *wait_probe_create(size_t cpu_count)
{
    if (!embedded_bpf_is_allowed())
        return NULL;
    struct wait_probe *probe = memory_new(struct wait_probe);
    *probe = (struct wait_probe){
        .cpu_count = cpu_count,
        .stacks = {take_stack, probe, .has_small_stacks = true},
        .wakeup_feed = {drain_wakeups, take_wakeup, probe},
        .period_ns = SHORTEST_PERIOD_NS,
    };
    probe->is_loading = thread_start(&probe->loader, "sear-bpf-load", run_loader, probe) == 0;
    if (!probe->is_loading)
        run_loader(probe);
    return probe;
}

void wait_probe_await(struct wait_probe *probe)
{
    if (probe->is_loading)
        pthread_join(probe->loader, NULL);
    probe->is_loading = false;
}

struct error *wait_probe_attach(struct wait_probe *probe, struct recording *recording,
                                struct wait_accounting *accounting, bool *samples_stacks)
{
    struct error *error = probe->load_error;
    probe->load_error = NULL;
    TRY(error);
    vector_for_each (pid, &recording->target.pids)
        bpf_map_update_elem(bpf_object__find_map_fd_by_name(probe->object, "probed_processes"), pid, pid, BPF_ANY);
    TRY(attach_programs(probe));

    *samples_stacks = probe->samples_stacks;
    probe->accounting = accounting;
    probe->recording = recording;
    wait_probe_set_paused(probe, recording->paused);
    stack_ring_start(&probe->stacks, recording->collector);
    collector_add_feed(recording->collector, &probe->wakeup_feed);
    return NULL;
}

void wait_probe_set_paused(struct wait_probe *probe, bool paused)
{
    probe->is_paused = paused;
    publish_settings(probe);
}

void wait_probe_tick(struct wait_probe *probe, int64_t time_ns)
{
    if (time_ns - probe->reviewed_ns < REVIEW_INTERVAL_NS)
        return;
    double count = (double)probe->sample_count + (double)stack_ring_take_lost(&probe->stacks);
    double excess = count * NS_PER_SECOND / (double)(time_ns - probe->reviewed_ns) / MAX_SAMPLES_PER_SECOND;
    double period_ns = (double)probe->period_ns * MAX(excess, 0.5);
    probe->period_ns = (int64_t)MIN(MAX(period_ns, SHORTEST_PERIOD_NS), LONGEST_PERIOD_NS);
    probe->reviewed_ns = time_ns;
    probe->sample_count = 0;
    publish_settings(probe);
}
