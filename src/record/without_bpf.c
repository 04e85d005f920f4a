/* Stands in for the folders called bpf, in a build with SEAR_WITH_BPF off. The trace source has no row there. The bpf
 * engine keeps its row, to say why it does not work. Nothing is created, so the other functions have nothing to do. */
#include "record/engines/perf/bpf_mode.h"
#include "record/sources/waits/wait_probe.h"

struct error *bpf_mode_create(UNUSED struct perf_sampler *sampler, UNUSED const struct recording *recording,
                              UNUSED struct bpf_mode **result, UNUSED int *program_fd)
{
    return error_create(ERROR_UNSUPPORTED, "this sear was built without BPF");
}

void bpf_mode_destroy(UNUSED struct bpf_mode *mode)
{
}

void bpf_mode_start(UNUSED struct bpf_mode *mode, UNUSED struct collector *collector)
{
}

uint64_t bpf_mode_take_lost(UNUSED struct bpf_mode *mode)
{
    return 0;
}

struct wait_probe *wait_probe_create(UNUSED size_t cpu_count)
{
    return NULL;
}

void wait_probe_await(UNUSED struct wait_probe *probe)
{
}

struct error *wait_probe_attach(UNUSED struct wait_probe *probe, UNUSED struct recording *recording,
                                UNUSED struct wait_accounting *accounting, UNUSED bool *samples_stacks)
{
    return NULL;
}

void wait_probe_destroy(UNUSED struct wait_probe *probe)
{
}

void wait_probe_set_paused(UNUSED struct wait_probe *probe, UNUSED bool paused)
{
}

void wait_probe_tick(UNUSED struct wait_probe *probe, UNUSED int64_t time_ns)
{
}
