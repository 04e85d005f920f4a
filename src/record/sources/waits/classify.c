#include "record/sources/waits/classify.h"

/* The frames that are searched, from the leaf. Inlined calls come on top. */
enum { SEARCHED_FRAMES = 6 };

static const struct wait_kind pthread_mutex = {WAIT_LOCK, false, "mutex", .is_held = true, .has_owner = true},
                              other_mutex = {WAIT_LOCK, false, "mutex", .is_held = true},
                              rwlock = {WAIT_LOCK, false, "rwlock", .is_held = true, .has_word_pair = true},
                              semaphore = {WAIT_LOCK, false, "semaphore"}, once = {WAIT_LOCK, false, "once"},
                              bare_futex = {WAIT_LOCK, false, "futex"},
                              pthread_condition = {WAIT_CONDITION, true, "condition", .has_word_pair = true},
                              other_condition = {WAIT_CONDITION, true, "condition"},
                              barrier = {WAIT_CONDITION, false, "barrier"}, parked = {WAIT_CONDITION, true},
                              join = {WAIT_JOIN, true};

struct naming_rule {
    const char *part; /* of a function's name; "^" anchors it at the start, after any underscores */
    const struct wait_kind *kind;
};

/* The innermost function that matches any decides, and for one function the first rule. */
static const struct naming_rule rules[] = {
    {"^pthread_mutex_", &pthread_mutex},
    {"^mtx_", &pthread_mutex},
    {"^pthread_cond_", &pthread_condition},
    {"^cnd_", &pthread_condition},
    {"^pthread_rwlock_", &rwlock},
    {"^sem_", &semaphore},
    {"^new_sem_wait", &semaphore},
    {"^pthread_barrier_", &barrier},
    {"^pthread_once", &once},
    {"^cxa_guard_acquire", &once},
    {"^pthread_join", &join},
    {"^pthread_clockjoin", &join},
    {"^pthread_timedjoin", &join},
    {"^thrd_join", &join},
    {"^lll_lock_wait_private", &other_mutex}, /* glibc's own, as in malloc and stdio */

    {"^std::thread::join", &join},
    {"^std::__atomic_futex_unsigned", &other_condition}, /* std::future */
    {"^std::__atomic_semaphore", &semaphore},
    {"^std::counting_semaphore", &semaphore},
    {"^std::__tree_barrier", &barrier},
    {"^std::barrier", &barrier},
    {"^std::latch", &other_condition},
    {"^std::__atomic_base", &other_condition},
    {"^std::atomic", &other_condition},
    {"^absl::Mutex::Await", &parked},
    {"^absl::CondVar", &parked},
    {"^gomp_", &parked},
    {"^tbb::detail::r1::", &parked},

    /* Rust, which writes a method as `Type::f` or `<Type>::f`. */
    {"::Condvar", &other_condition},
    {"::lock_contended", &other_mutex},
    {"::read_contended", &rwlock},
    {"::write_contended", &rwlock},
    {"::futex::Once", &once},
    {"::Parker", &parked},
    {"^std::thread::park", &parked},

    /* Go parks the threads that it has no work for. */
    {"^runtime.lock2", &other_mutex},
    {"^runtime.note", &parked},
};

/* Beside the rules, for stacks on which none matches. */
enum { IN_C_LIBRARY = ARRAY_COUNT(rules) + 1, IN_OPENMP, ELSEWHERE };

void classifier_deinit(struct classifier *classifier)
{
    u64_map_deinit(&classifier->rule_by_stack);
}

static const struct location *location_of(const struct profile *profile, stack_id stack)
{
    return &profile->locations.items[profile->stacks.items[stack].location];
}

bool classifier_is_ready(const struct classifier *classifier, const struct blocked_call *call, stack_id stack)
{
    const struct profile *profile = classifier->profile;
    if (futex_shape_of(call) == FUTEX_SHAPE_NONE || u64_map_find(&classifier->rule_by_stack, stack))
        return true;
    for (int left = SEARCHED_FRAMES; left && stack; left--, stack = profile->stacks.items[stack].parent)
        if (!location_of(profile, stack)->symbol)
            return false;
    return true;
}

/* Returns its number from 1, or 0. */
static size_t match_name(struct slice name)
{
    while (slice_starts_with(name, "_"))
        name = slice_skip(name, 1);
    for (size_t i = 0; i < ARRAY_COUNT(rules); i++)
        if (rules[i].part[0] == '^' ? slice_starts_with(name, rules[i].part + 1) : !!slice_find(name, rules[i].part))
            return i + 1;
    return 0;
}

static size_t match_stack(const struct profile *profile, stack_id leaf)
{
    stack_id stack = leaf;
    for (int left = SEARCHED_FRAMES; left && stack; left--, stack = profile->stacks.items[stack].parent) {
        for (symbol_id id = location_of(profile, stack)->symbol; id; id = profile->symbols.items[id].inlined_into) {
            function_id function = profile->symbols.items[id].function;
            size_t rule = match_name(profile_slice(profile, profile->functions.items[function].name));
            if (rule)
                return rule;
        }
    }
    struct slice module = profile_slice(profile, profile->modules.items[location_of(profile, leaf)->module].name);
    if (slice_starts_with(module, "libgomp"))
        return IN_OPENMP;

    /* Its syscall() serves everyone else's futexes. */
    symbol_id symbol = location_of(profile, leaf)->symbol;
    const struct function *function = &profile->functions.items[profile->symbols.items[symbol].function];
    bool is_c_library = slice_starts_with(module, "libc.so") || slice_starts_with(module, "libpthread");
    return is_c_library && !slice_is(profile_slice(profile, function->name), "syscall") ? IN_C_LIBRARY : ELSEWHERE;
}

/* glibc reaches some of its waits by a jump to a private function. Without its debug file they have no name, and the
 * futex's arguments must tell them apart. */
static struct wait_kind classify_unnamed(const struct blocked_call *call)
{
    /* The kernel clears a thread's id when it exits, and wakes the joiner as if the word were shared. */
    if (futex_takes_deadline(call) && futex_is_shared(call) && futex_expected_value(call) &&
        !futex_is_robust_mutex(call))
        return join;
    if (futex_shape_of(call) == FUTEX_SHAPE_MUTEX)
        return futex_takes_deadline(call) || futex_is_robust_mutex(call) ? pthread_mutex : other_mutex;
    return futex_takes_deadline(call) && !futex_expected_value(call) ? semaphore : bare_futex;
}

static struct wait_kind classify_futex(struct classifier *classifier, const struct blocked_call *call, stack_id stack)
{
    struct u64_entry *known = u64_map_insert(&classifier->rule_by_stack, stack);
    if (!known->value)
        known->value = match_stack(classifier->profile, stack);
    if (known->value == IN_C_LIBRARY)
        return classify_unnamed(call);
    if (known->value > ARRAY_COUNT(rules))
        return known->value == IN_OPENMP ? parked : bare_futex;

    /* On its way out, a wait on a condition locks the mutex again. */
    const struct wait_kind *kind = rules[known->value - 1].kind;
    bool relocks =
        kind == &pthread_condition && futex_shape_of(call) == FUTEX_SHAPE_MUTEX && !futex_takes_deadline(call);
    return relocks ? pthread_mutex : *kind;
}

struct wait_kind classify_wait(struct classifier *classifier, const struct blocked_call *call, stack_id stack)
{
    enum futex_shape shape = futex_shape_of(call);
    if (shape == FUTEX_SHAPE_OWNED)
        return pthread_mutex;
    if (shape != FUTEX_SHAPE_NONE)
        return classify_futex(classifier, call, stack);
    struct waiting_call known = waiting_call_of(call);
    return (struct wait_kind){known.class, known.is_idle};
}
