/* Stands in for src/record/bpf and src/record/trace in a build with SEAR_WITH_BPF off. */
#include <errno.h>

#include "linux/bpf/kernel_names.h"
#include "linux/bpf/support.h"
#include "record/engines/bpf/engine.h"
#include "record/engines/bpf/wait_probe.h"
#include "record/sources/trace/source.h"

static struct error *refuse(void)
{
    return error_create(ERROR_UNSUPPORTED, "this sear was built without BPF");
}

static struct error *create_engine(UNUSED struct recording *recording, UNUSED void **state)
{
    return refuse();
}

const struct source_type bpf_engine = {
    .name = "bpf", .advantage = "whole stacks beyond 64 KiB", .create = create_engine};

static bool is_never_wanted(UNUSED const struct record_options *options)
{
    return false;
}

const struct source_type trace_source = {.name = "trace", .is_wanted = is_never_wanted, .create = create_engine};

struct error *trace_source_check(void)
{
    return refuse();
}

int bpf_support_check(void)
{
    return ENOPKG;
}

void kernel_names_deinit(UNUSED struct kernel_names *names)
{
}

bool kernel_names_find(UNUSED void *context, UNUSED uint64_t address, UNUSED struct slice *text)
{
    return false;
}

struct wait_probe *wait_probe_create(UNUSED size_t cpu_count)
{
    return NULL;
}

void wait_probe_await(UNUSED struct wait_probe *probe)
{
}

struct error *wait_probe_attach(UNUSED struct wait_probe *probe, UNUSED struct recording *recording,
                                UNUSED struct wait_ledger *ledger)
{
    return refuse();
}

void wait_probe_destroy(UNUSED struct wait_probe *probe)
{
}

bool wait_probe_samples_stacks(UNUSED const struct wait_probe *probe)
{
    return false;
}

void wait_probe_set_paused(UNUSED struct wait_probe *probe, UNUSED bool paused)
{
}

void wait_probe_tick(UNUSED struct wait_probe *probe, UNUSED int64_t time_ns)
{
}
