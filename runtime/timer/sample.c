#include "runtime/timer/sample.h"

#include <stddef.h>

#include "runtime/preload/safe_read.h"
#include "runtime/preload/stack.h"
#include "runtime/timer/mappings.h"
#include "runtime/timer/records.h"

enum {
    RED_ZONE_SIZE = 128,
    PAGE = 4096,
    GUESSED_STACK_SIZE = 64 << 10, /* what is copied of a stack whose top is unknown, such as a fiber's */
    MAX_ALTERNATE_STACK_SIZE = 1 << 20,
    MAX_SIGNAL_FRAME_SIZE = 16 << 10,
};

#if defined(__aarch64__)
enum { SIGNAL_CONTEXT_ALIGNMENT = 16 };
#define STACK_POINTER_OF(context) ((uint64_t)(context)->uc_mcontext.sp)
#define PROGRAM_COUNTER_OF(context) ((uint64_t)(context)->uc_mcontext.pc)
#else
enum { SIGNAL_CONTEXT_ALIGNMENT = 64 };
#define STACK_POINTER_OF(context) ((uint64_t)(context)->uc_mcontext.gregs[REG_RSP])
#define PROGRAM_COUNTER_OF(context) ((uint64_t)(context)->uc_mcontext.gregs[REG_RIP])
#endif

_Static_assert(sizeof(mcontext_t) >= sizeof((struct timer_sample){0}.context), "the context has that much");

struct range {
    uint64_t start, end;
    bool is_mapped; /* for certain */
};

static uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* A little below the known bottom, it may still be the thread's own. */
static struct range range_from(uint64_t sp)
{
    uint64_t start = sp - RED_ZONE_SIZE;
    if (stack_is_own(sp) && stack_is_own(start) && stack_own.top - sp <= TIMER_MAX_STACK_SIZE)
        return (struct range){start, stack_own.top, !stack_own.is_divided};
    bool may_be_own =
        sp < stack_own.top && sp + GUESSED_STACK_SIZE >= stack_own.bottom && stack_own.top - sp <= TIMER_MAX_STACK_SIZE;
    return (struct range){start, may_be_own ? stack_own.top : sp + GUESSED_STACK_SIZE};
}

/* The outermost ucontext_t lies below the saved vector registers, whose size varies, and describes its own stack. */
static uint64_t find_interrupted_sp(const stack_t *alternate, uint64_t sp)
{
    uint64_t top = (uint64_t)alternate->ss_sp + alternate->ss_size;
    uint64_t at = (top - offsetof(ucontext_t, uc_sigmask)) & -(uint64_t)SIGNAL_CONTEXT_ALIGNMENT;
    for (; at >= sp && top - at <= MAX_SIGNAL_FRAME_SIZE; at -= SIGNAL_CONTEXT_ALIGNMENT) {
        const ucontext_t *context = (const ucontext_t *)at;
        if (context->uc_stack.ss_sp == alternate->ss_sp && context->uc_stack.ss_size == alternate->ss_size)
            return STACK_POINTER_OF(context);
    }
    return 0;
}

/* The stack that the signal interrupted; and if that was an alternate one, the stack that its handler interrupted too.
 */
static void find_ranges(const ucontext_t *context, struct range ranges[TIMER_SAMPLE_RANGES])
{
    uint64_t sp = STACK_POINTER_OF(context);
    const stack_t *alternate = &context->uc_stack;
    ranges[0] = ranges[1] = (struct range){0};
    if (sp - (uint64_t)alternate->ss_sp < alternate->ss_size) {
        uint64_t top = (uint64_t)alternate->ss_sp + alternate->ss_size;
        ranges[1] = (struct range){sp - RED_ZONE_SIZE, smaller(top, sp + MAX_ALTERNATE_STACK_SIZE), true};
        sp = find_interrupted_sp(alternate, sp);
    }
    if (sp)
        ranges[0] = range_from(sp);

    /* The handler may have been called because that stack has overflowed. */
    ranges[0].is_mapped &= !ranges[1].end;
}

/* Copying megabytes on every tick would leave the thread no time to run. So of samples N times too large, one in N is
 * taken, with the time of all. Returns that time, or 0 to skip the sample. */
static int64_t thin_out(uint64_t size, int64_t cpu_ns)
{
    static __thread uint64_t skipped_count;
    static __thread int64_t skipped_ns;
    uint64_t allowed = timer_view.pool->bytes_per_sample;
    if (size <= allowed)
        return cpu_ns;
    skipped_ns += cpu_ns;
    if (++skipped_count * allowed < size)
        return 0;
    cpu_ns = skipped_ns;
    skipped_count = 0;
    skipped_ns = 0;
    return cpu_ns;
}

/* The red zone may lie in a guard page. */
static void add_range(struct channel_writer *writer, struct range range)
{
    uint64_t sp = range.start + RED_ZONE_SIZE;
    if (range.end && !range.is_mapped && sp / PAGE != range.start / PAGE && !safe_read(&(char){0}, range.start, 0, 1))
        range.start = sp;
    channel_add(writer, range.start);
    uint64_t *size = channel_add(writer, 0);
    *size = channel_add_from(writer, range.is_mapped ? channel_copy : safe_read, range.start, range.end - range.start);
}

void sample_write(const ucontext_t *context, int64_t cpu_ns)
{
    struct range ranges[TIMER_SAMPLE_RANGES];
    find_ranges(context, ranges);
    cpu_ns = thin_out(ranges[0].end - ranges[0].start + ranges[1].end - ranges[1].start, cpu_ns);
    if (!cpu_ns)
        return;
    mappings_notice_code(PROGRAM_COUNTER_OF(context));
    mappings_report();
    struct timer_writer writer;
    if (!timer_record_open(&writer, TIMER_SAMPLE, process_thread(), process_stamp()))
        return;
    channel_add(&writer.channel, (uint64_t)cpu_ns);
    channel_add_from(&writer.channel, channel_copy, (uint64_t)&context->uc_mcontext,
                     sizeof((struct timer_sample){0}.context));
    for (size_t i = 0; i < TIMER_SAMPLE_RANGES; i++)
        add_range(&writer.channel, ranges[i]);
    timer_record_close(&writer, 0);
}
