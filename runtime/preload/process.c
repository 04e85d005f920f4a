#include "runtime/preload/process.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime/identity.h"
#include "runtime/preload/libc.h"
#include "runtime/preload/libraries.h"
#include "runtime/preload/own_descriptor.h"
#include "runtime/preload/sandbox.h"
#include "runtime/preload/stack.h"
#include "runtime/preload/symbols.h"

struct pool_view timer_view, heap_view;
uint64_t *process_image;
__thread struct process_thread process_thread_known;
__thread int64_t process_stamp_ns;
int (*process_read_clock)(clockid_t clock, struct timespec *time);

static uint32_t own_pid; /* 0 if the process is left out; a new child still has its parent's */

static void omit_from(const struct pool_view *view, enum omission omission)
{
    if (view->pool)
        __atomic_fetch_or(&view->pool->omissions, 1U << omission, __ATOMIC_RELAXED);
}

void process_omit_from_timer(enum omission omission)
{
    omit_from(&timer_view, omission);
}

void process_omit(enum omission omission)
{
    omit_from(&timer_view, omission);
    omit_from(&heap_view, omission);
}

static const struct runtime_header *any_header(void)
{
    return &(timer_view.pool ? timer_view.pool : heap_view.pool)->header;
}

/* The calling thread is the first of a process whose pid is `pid`, or unknown if that is negative. */
static void begin_image(long pid, bool shares_pids)
{
    bool is_sandboxed = pid < 0 || !calls_are_allowed(CALL_BIT(CALL_READ_CLOCK));
    if (is_sandboxed || !shares_pids)
        process_omit(is_sandboxed || !calls_are_allowed(CALL_BIT(CALL_STAT)) ? OMITTED_SANDBOX : OMITTED_NAMESPACE);
    own_pid = !is_sandboxed && shares_pids ? (uint32_t)pid : 0;
    *process_image = own_pid ? (uint64_t)process_now_ns() : 1;
    process_thread_known = (struct process_thread){runtime_thread(own_pid, own_pid), *process_image};
}

static void begin_child(long pid)
{
    uint64_t parent = process_thread_known.id;
    if (own_pid) {
        begin_image(pid, identity_is_inherited(own_pid, any_header()));
    } else {
        *process_image = 1;
        process_thread_known = (struct process_thread){0, 1};
    }
    process_on_child(parent);
}

uint64_t process_identify_thread(void)
{
    if (!*process_image)
        begin_child(CALL(CALL_GET_PID, 0));
    else
        process_thread_known = (struct process_thread){
            own_pid ? runtime_thread(own_pid, identity_tid(pthread_self())) : 0, *process_image};
    return process_thread_known.id;
}

bool process_is_own(void)
{
    return process_image && *process_image && CALL(CALL_GET_PID, 0) == own_pid;
}

static void before_fork(void)
{
    process_thread();
    process_on_fork();
}

static void in_forked_child(void)
{
    if (!*process_image)
        begin_child(identity_tid(pthread_self()));
}

/* All of a pool, but for a program whose address space is limited. Cells are taken from the start. */
static size_t affordable_size(void)
{
    enum { SHARE = 32, STEP = 64 * POOL_CELL_SIZE, LEAST = 4 * STEP };
    struct rlimit limit = {RLIM_INFINITY};
    CALL(CALL_GET_LIMIT, 0, RLIMIT_AS, 0, (long)&limit);
    uint64_t size = limit.rlim_cur / SHARE / STEP * STEP;
    return size < LEAST ? LEAST : size < POOL_SIZE ? size : POOL_SIZE;
}

static struct pool_view map_pool(const char *variable)
{
    struct shared_file file;
    if (!shared_file_find(&file, variable, POOL_SIZE))
        return (struct pool_view){0};
    size_t size = affordable_size();
    return (struct pool_view){shared_file_map_header(&file, size, POOL_VERSION), (uint32_t)(size / POOL_CELL_SIZE)};
}

static uint64_t *map_image_word(void)
{
    uint64_t *word = call_map(sizeof *word);
    if (word && CALL(CALL_WIPE_ON_FORK, (long)word, sizeof *word) == 0)
        return word;
    process_omit(calls_are_allowed(CALL_BIT(CALL_MAP) | CALL_BIT(CALL_WIPE_ON_FORK)) ? OMITTED_RESOURCES
                                                                                     : OMITTED_SANDBOX);
    return NULL;
}

static void connect_to_recorder(void)
{
    sandbox_inherit();
    libraries_note_start();
    own_descriptor_note();
    libc_find_threads();
    process_read_clock = (__typeof__(process_read_clock))symbols_find_in_libc("clock_gettime").address;
    timer_view = map_pool(TIMER_VARIABLE);
    heap_view = map_pool(HEAP_VARIABLE);
    /* A filter that we have not seen may kill for any call. */
    if (process_is_optional() && frail_count_filters() != timer_view.pool->seccomp_filters)
        sandbox_forbid(ALL_CALLS);
    /* glibc has had it since 2.17. With an older one we only pass calls on. */
    if (!process_read_clock) {
        process_omit(OMITTED_PROGRAM);
        timer_view = heap_view = (struct pool_view){0};
    }
    if ((!timer_view.pool && !heap_view.pool) || !(process_image = map_image_word()))
        return;
    stack_note_first_thread();
    begin_image(CALL(CALL_GET_PID, 0), shared_file_shares_pids(any_header()));
    process_on_start();
}

/* A thread starts only after this has run, so it needs no lock. */
bool process_begin(void)
{
    static bool has_begun;
    if (!has_begun && __environ) {
        has_begun = true;
        connect_to_recorder();
    }
    return process_image;
}

void process_call_in_children(void (*handler)(void))
{
    if (process_begin())
        libc_call_at_fork(NULL, handler);
}

/* This takes a lock of libc's, which its allocations may hold; so process_begin() leaves it to the constructor. */
__attribute__((constructor)) static void begin_with_libc(void)
{
    int saved_errno = errno;
    if (process_begin())
        libc_call_at_fork(before_fork, in_forked_child);
    errno = saved_errno;
}
