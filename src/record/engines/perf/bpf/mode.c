#include "record/engines/perf/bpf_mode.h"

#include "base/file.h"
#include "linux/bpf/stack_ring.h"

extern const char sampler_bpf[];
extern const size_t sampler_bpf_size;

struct bpf_mode {
    struct bpf_object *object;
    struct stack_ring ring;
};

static void take_sample(void *sampler, const struct ring_sample *taken, const struct sample *sample)
{
    struct task_moment at = {taken->pid, taken->tid, (int64_t)taken->time_ns};
    perf_sampler_add(
        sampler, &(struct sample_origin){at, taken->period, taken->event_id, .stream_id = taken->details[0]}, sample);
}

struct error *bpf_mode_create(struct perf_sampler *sampler, const struct recording *recording, struct bpf_mode **result,
                              int *program_fd)
{
    struct bpf_mode *mode = *result = memory_new(struct bpf_mode);
    mode->ring = (struct stack_ring){take_sample, sampler};
    CLEANUP(fd_close) int types_fd = -1;
    TRY(embedded_bpf_open_with_types((struct slice){sampler_bpf, sampler_bpf_size}, &mode->object, &types_fd));
    TRY(stack_ring_load(&mode->ring, mode->object, recording->cpus.online.count,
                        record_options_rate(recording->options)));
    *program_fd = bpf_program__fd(bpf_object__find_program_by_name(mode->object, "take_sample"));
    return NULL;
}

void bpf_mode_destroy(struct bpf_mode *mode)
{
    stack_ring_deinit(&mode->ring);
    bpf_object__close(mode->object);
    memory_free(mode);
}

void bpf_mode_start(struct bpf_mode *mode, struct collector *collector)
{
    stack_ring_start(&mode->ring, collector);
}

uint64_t bpf_mode_take_lost(struct bpf_mode *mode)
{
    return stack_ring_take_lost(&mode->ring);
}
