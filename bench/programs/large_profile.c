/* Writes a made-up recording of a large C++ service: large_profile OUT SAMPLES STACKS SEED.
 *
 * It has exactly STACKS distinct stacks with samples, about 30 frames deep, with inlined calls, templates, recursion,
 * libraries and the kernel. They depend only on their number; SEED decides how the samples fall, as in another run. */
#include <stdio.h>

#include "base/file.h"
#include "base/hash.h"
#include "formats/io/sear_file.h"
#include "profile/builder.h"

enum { FUNCTIONS = 20000, SITES = 4, POOLS = 4, POOL_SIZE = 4, MAX_DEPTH = 60, PERIOD_NS = 1001001 };

struct generator {
    struct profile *profile;
    uint64_t state;
    location_id sites[FUNCTIONS][SITES];
    u32_vector depths, pools, sampled; /* by stack */
    u32_vector leaves;
};

static uint32_t below(struct generator *generator, size_t limit)
{
    return (uint32_t)(hash_u64(++generator->state) % limit);
}

/* Small numbers are far more likely. */
static uint32_t skewed(struct generator *generator, size_t limit)
{
    return below(generator, 1 + below(generator, 1 + below(generator, limit)));
}

static struct symbol make_symbol(struct profile *profile, module_id module, char *name, char *file, uint32_t line)
{
    struct function function = {module, 0, profile_intern_string(profile, name), profile_intern_string(profile, file)};
    memory_free(name);
    memory_free(file);
    return (struct symbol){0, profile_intern_function(profile, function), function.file, line};
}

static void add_functions(struct generator *generator)
{
    struct profile *profile = generator->profile;
    module_id own = profile_intern_module(profile, SLICE("/opt/service/service"), SLICE(""), MODULE_USER);
    module_id library = profile_intern_module(profile, SLICE("/usr/lib/libsystem.so"), SLICE(""), MODULE_SYSTEM);
    module_id kernel = profile_intern_module(profile, SLICE("[kernel]"), SLICE(""), MODULE_KERNEL);
    for (uint32_t id = 0; id < FUNCTIONS; id++) {
        module_id module = id % 10 == 9 ? kernel : id % 10 >= 7 ? library : own;
        for (uint32_t site = 0; site < SITES; site++) {
            char *name = module == own ? string_printf("service::Part%u::step_%u", id / 20, id)
                                       : string_printf("%s_%u", module == kernel ? "sys" : "lib", id);
            struct symbol symbol = make_symbol(profile, module, name, string_printf("part%u.cpp", id / 20), id + site);
            symbol_id chain = profile_intern_symbol(profile, symbol);
            if (module == own && site == SITES - 1) {
                name = string_printf("std::vector<service::Part%u, std::allocator<service::Part%u> >::member_%u",
                                     id / 20, id / 20, id % 7);
                symbol = make_symbol(profile, own, name, string_printf("/usr/include/c++/12/vector"), 100 + id % 7);
                symbol.inlined_into = chain;
                chain = profile_intern_symbol(profile, symbol);
            }
            location_id location = profile_intern_location(profile, module, 0x1000 + id * 256 + site * 16, 0);
            profile_name_location(profile, location, chain);
            generator->sites[id][site] = location;
        }
    }
}

static stack_id add_call(struct generator *generator, stack_id caller, uint32_t function, uint32_t pool)
{
    stack_id stack =
        profile_intern_stack(generator->profile, caller, generator->sites[function][below(generator, SITES)]);
    if (stack == generator->depths.count) {
        vector_push(&generator->depths, generator->depths.items[caller] + 1);
        vector_push(&generator->pools, pool);
        vector_push(&generator->sampled, false);
    }
    return stack;
}

/* Each new stack branches off an earlier one. */
static void add_stacks(struct generator *generator, size_t count)
{
    vector_resize(&generator->depths, 1);
    vector_resize(&generator->pools, 1);
    vector_resize(&generator->sampled, 1);
    for (uint32_t pool = 0; pool < POOLS; pool++)
        for (uint32_t depth = 0, stack = 0; depth < 10; depth++)
            stack = add_call(generator, stack, FUNCTIONS - 10 * (1 + pool + depth * POOLS), pool);
    while (generator->leaves.count < count) {
        stack_id stack = 1 + below(generator, generator->depths.count - 1);
        if (generator->depths.items[stack] > MAX_DEPTH)
            continue;
        for (uint32_t calls = 1 + below(generator, 3); calls--;)
            stack = add_call(generator, stack, skewed(generator, FUNCTIONS), generator->pools.items[stack]);
        if (!generator->sampled.items[stack]++)
            vector_push(&generator->leaves, stack);
    }
}

static struct error *add_rows(struct generator *generator, size_t count)
{
    struct profile *profile = generator->profile;
    static const char *const pool_names[POOLS] = {"worker", "network", "storage", "index"};
    for (uint32_t id = 0; id < POOLS * POOL_SIZE; id++) {
        AUTO_FREE char *name = string_printf("%s-%u", pool_names[id / POOL_SIZE], id % POOL_SIZE);
        profile_add_thread(profile,
                           (struct thread){1000, 1000 + id, profile_intern_string(profile, name), profile->run.title});
    }
    struct metric *cpu =
        profile_intern_metric(profile, SLICE("cpu"), SLICE(UNIT_NANOSECONDS), METRIC_TIMED | METRIC_DEFAULT);
    size_t stacks = generator->leaves.count, every = count / stacks;
    for (size_t row = 0; row < count; row++) {
        bool is_first = row % every == 0 && row / every < stacks;
        stack_id stack = generator->leaves.items[is_first ? row / every : skewed(generator, stacks)];
        thread_id thread = 1 + generator->pools.items[stack] * POOL_SIZE + below(generator, POOL_SIZE);
        int64_t time_ns = NS_PER_SECOND + (int64_t)row * PERIOD_NS / (POOLS * POOL_SIZE);
        TRY(metric_append(cpu, (struct row){time_ns, thread, stack, PERIOD_NS, 1}));
    }
    profile->quality.complete = count;
    return NULL;
}

int main(int count, char **arguments)
{
    uint64_t samples, stacks, seed;
    if (count != 5 || !slice_to_u64(slice_from_string(arguments[2]), 10, &samples) ||
        !slice_to_u64(slice_from_string(arguments[3]), 10, &stacks) ||
        !slice_to_u64(slice_from_string(arguments[4]), 10, &seed) || !stacks || samples < stacks) {
        fputs("usage: large_profile OUT SAMPLES STACKS SEED, with at least as many samples as stacks\n", stderr);
        return 2;
    }
    static struct generator generator;
    generator.profile = profile_create();
    generator.profile->run.title = profile_intern_string(generator.profile, "service");
    add_functions(&generator);
    add_stacks(&generator, stacks);
    generator.state = hash_u64(seed + 1);
    struct error *error = add_rows(&generator, samples);
    profile_finish(generator.profile);
    CLEANUP(buffer_deinit) struct buffer file = {0};
    sear_file_encode(generator.profile, &file);
    error = error ? error : file_write(arguments[1], buffer_slice(&file));
    if (error)
        fprintf(stderr, "large_profile: %s\n", error->message);
    return error != NULL;
}
