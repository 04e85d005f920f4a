#include "runtime/preload/stack.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "runtime/calls.h"
#include "runtime/preload/interpose.h"
#include "runtime/preload/libc.h"

enum {
    USUAL_LIMIT = 8 << 20,
    LARGEST_LIMIT = 1 << 30,
    LIBC_FRAMES_SIZE = 2048, /* that start a thread */
    DESCRIPTOR_SIZE = 4096,  /* what libc keeps at the end of a thread's stack, besides thread-local variables */
};

__thread struct stack_bounds stack_own;

static uint64_t size_above_descriptor = DESCRIPTOR_SIZE;

#if defined(__aarch64__)
/* Here thread-local variables lie above the descriptor, with some room for libraries that come later. */
static int add_variables(struct dl_phdr_info *library, __attribute__((unused)) size_t size,
                         __attribute__((unused)) void *context)
{
    for (size_t i = 0; i < library->dlpi_phnum; i++)
        if (library->dlpi_phdr[i].p_type == PT_TLS)
            size_above_descriptor += library->dlpi_phdr[i].p_memsz + library->dlpi_phdr[i].p_align;
    return 0;
}
#endif

/* The kernel keeps other mappings out of the range to which this stack may grow, and reading there makes it grow. The
 * program's name is at the very end, and its random bytes lie between the frames and the strings of the environment. */
void stack_note_first_thread(void)
{
    struct rlimit limit = {USUAL_LIMIT};
    CALL(CALL_GET_LIMIT, 0, RLIMIT_STACK, 0, (long)&limit);
    uint64_t page = getauxval(AT_PAGESZ), end = (getauxval(AT_EXECFN) / page + 2) * page;
    stack_own = (struct stack_bounds){end - (limit.rlim_cur < LARGEST_LIMIT ? limit.rlim_cur : LARGEST_LIMIT),
                                      getauxval(AT_RANDOM) / sizeof(uint64_t) * sizeof(uint64_t)};
#if defined(__aarch64__)
    size_above_descriptor += DESCRIPTOR_SIZE;
    dl_iterate_phdr(add_variables, NULL);
#endif
}

struct stack_plan stack_plan_from(const pthread_attr_t *attributes)
{
    pthread_attr_t usual;
    if (!attributes) {
        pthread_attr_init(&usual);
        attributes = &usual;
    }
    void *bottom = NULL;
    size_t given_size = 0, size = 0;
    pthread_attr_getstack(attributes, &bottom, &given_size);
    pthread_attr_getstacksize(attributes, &size);

    /* glibc keeps the end of the memory, which is 0 where there is none, and subtracts the size from that. */
    bool is_given = given_size && (uint64_t)bottom + given_size;
    return (struct stack_plan){is_given ? (uint64_t)bottom : 0, size};
}

/* Thread-local variables, which can be large, need not be copied with each sample. glibc counts them in a stack's size.
 * musl does not, and may keep them and the descriptor apart from a stack that the program brings. */
void stack_note_new_thread(struct stack_plan plan)
{
    uint64_t descriptor = (uint64_t)pthread_self(), frame = (uint64_t)__builtin_frame_address(0);
    uint64_t top = frame + LIBC_FRAMES_SIZE, end = libc_is_musl() ? top : descriptor + size_above_descriptor;
    if (descriptor > frame && descriptor < top)
        top = descriptor;
    if (plan.bottom && plan.bottom + plan.size < top)
        top = plan.bottom + plan.size;
    stack_own = (struct stack_bounds){plan.bottom ? plan.bottom : end - plan.size, top, .is_divided = plan.bottom};
}

/* The arguments that makecontext() passes on stay where they are, as it is reached by a jump. */
typedef void makecontext_function(ucontext_t *context, long a, long b, long c, long d, long e, long f, long g);

INTERPOSES(mprotect)
INTERPOSES_AS(makecontext_function, makecontext)

EXPORTED makecontext_function own_makecontext __asm__("makecontext");

void own_makecontext(ucontext_t *context, long a, long b, long c, long d, long e, long f, long g)
{
    stack_own.is_divided |= stack_is_own((uint64_t)context->uc_stack.ss_sp);
    next_makecontext()(context, a, b, c, d, e, f, g);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
EXPORTED int mprotect(void *start, size_t size, int protection)
{
    if ((uint64_t)start < stack_own.top && (uint64_t)start + size > stack_own.bottom)
        stack_own.is_divided = true;
    return next_mprotect()(start, size, protection);
}
