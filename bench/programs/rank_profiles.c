/* Writes made-up recordings of MPI ranks: rank_profiles FOLDER RANKS gives FOLDER/run.0.sear and so on.
 *
 * Each has 5 s of samples. Most stacks are common to all ranks, and some are each rank's own, so that a merge keeps
 * growing. Rank 1 does twice the work of the others, which wait for it in MPI_Allreduce. */
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "formats/io/sear_file.h"
#include "profile/builder.h"

enum { SAMPLES = 5000, FUNCTIONS = 500, COMMON_STACKS = 1000, DEPTH = 12, RANKS_PER_HOST = 64, PERIOD_NS = 1001001 };

static location_id frame(struct profile *profile, const char *module, enum module_kind kind, const char *name)
{
    return profile_intern_frame(profile, profile_intern_module(profile, slice_from_string(module), SLICE(""), kind),
                                slice_from_string(name));
}

static void add_label(struct profile *profile, struct slice key, const char *prefix, uint64_t number)
{
    AUTO_FREE char *value = string_printf("%s%llu", prefix, (unsigned long long)number);
    profile->run.labels = profile_intern_text_label(profile, profile->run.labels, key, slice_from_string(value));
}

/* Stacks differ more, the nearer they get to the leaf. */
static stack_id work_stack(struct profile *profile, const location_id *functions, stack_id stack, uint64_t number)
{
    for (unsigned depth = 1; depth <= DEPTH; depth++) {
        uint64_t branch = hash_u64(number) % (UINT64_C(1) << (depth * depth / 6));
        stack = profile_intern_stack(profile, stack, functions[hash_combine(hash_u64(depth), branch) % FUNCTIONS]);
    }
    return stack;
}

static struct error *fill(struct profile *profile, uint64_t rank)
{
    location_id functions[FUNCTIONS];
    for (unsigned id = 0; id < FUNCTIONS; id++) {
        AUTO_FREE char *name = string_printf("solver::step_%u", id);
        functions[id] = frame(profile, "/opt/solver", MODULE_USER, name);
    }
    profile->run.title = profile_intern_string(profile, "solver");
    add_label(profile, SLICE("rank"), "", rank);
    add_label(profile, SLICE("host"), "node", rank / RANKS_PER_HOST);
    uint32_t pid = 1000 + (uint32_t)(rank % RANKS_PER_HOST);
    thread_id thread = profile_add_thread(profile, (struct thread){pid, pid, profile->run.title, profile->run.title});
    struct metric *cpu =
        profile_intern_metric(profile, SLICE("cpu"), SLICE(UNIT_NANOSECONDS), METRIC_TIMED | METRIC_DEFAULT);
    stack_id root = profile_intern_stack(profile, 0, frame(profile, "/opt/solver", MODULE_USER, "main"));
    stack_id waiting = profile_intern_stack(profile, root, frame(profile, "libmpi.so", MODULE_SYSTEM, "MPI_Allreduce"));
    for (uint64_t row = 0; row < SAMPLES; row++) {
        uint64_t luck = hash_u64(rank * SAMPLES + row + 1);
        stack_id stack = rank != 1 && row % 2
                             ? waiting
                             : work_stack(profile, functions, root, luck % 20 ? luck / 20 % COMMON_STACKS : luck);
        TRY(metric_append(cpu, (struct row){NS_PER_SECOND + (int64_t)row * PERIOD_NS, thread, stack, PERIOD_NS, 1}));
    }
    profile_finish(profile);
    return NULL;
}

static struct error *write_rank(const char *folder, uint64_t rank)
{
    CLEANUP(profile_destroy_at) struct profile *profile = profile_create();
    TRY(fill(profile, rank));
    CLEANUP(buffer_deinit) struct buffer file = {0};
    sear_file_encode(profile, &file);
    AUTO_FREE char *path = string_printf("%s/run.%llu.sear", folder, (unsigned long long)rank);
    return file_write(path, buffer_slice(&file));
}

int main(int count, char **arguments)
{
    uint64_t ranks;
    if (count != 3 || !slice_to_u64(slice_from_string(arguments[2]), 10, &ranks)) {
        fputs("usage: rank_profiles FOLDER RANKS\n", stderr);
        return 2;
    }
    struct error *error = NULL;
    for (uint64_t rank = 0; rank < ranks && !error; rank++)
        error = write_rank(arguments[1], rank);
    if (error)
        fprintf(stderr, "rank_profiles: %s\n", error->message);
    return error != NULL;
}
