#include "runtime/timer/signals.h"

#include <errno.h>
#include <pthread.h>
#include <sys/signalfd.h>

#include "runtime/preload/interpose.h"
#include "runtime/preload/process.h"
#include "runtime/timer/handlers.h"
#include "runtime/timer/timer.h"

#define NEIGHBOUR_BIT (RESERVED_BIT >> 1)

typedef sighandler_t signal_function(int number, sighandler_t handler);
typedef int sigignore_function(int number);

static tick_handler *our_handler; /* NULL until the signal is reserved */
static struct sigaction their_action;
static unsigned running_handlers; /* atomic */
static __thread struct shadow_mask shadow;
static __thread bool is_truly_blocked;

INTERPOSES(sigaction)
INTERPOSES(pthread_sigmask)
INTERPOSES(sigprocmask)
INTERPOSES(sigtimedwait)
INTERPOSES(signalfd)
INTERPOSES_AS(sigignore_function, sigignore)

bool signals_is_reserved(int number)
{
    return our_handler && number == RESERVED_SIGNAL;
}

static bool is_tick(const siginfo_t *info)
{
    return info->si_signo == RESERVED_SIGNAL && info->si_code == SI_TIMER && info->si_ptr == SIGNALS_OWN_VALUE;
}

/* Returns the earlier mask. */
static uint64_t change_mask(int how, uint64_t mask)
{
    uint64_t before = 0;
    CALL(CALL_SIGNAL_MASK, how, (long)&mask, (long)&before);
    return before;
}

static uint64_t bits_of(const sigset_t *set)
{
    return set->__val[0];
}

/* `mask` is the thread's real one. */
static bool is_shadow_blocked(uint64_t mask)
{
    return shadow.follows_neighbour ? mask & NEIGHBOUR_BIT : shadow.is_blocked;
}

static void set_shadow(bool is_blocked, uint64_t mask)
{
    shadow = (struct shadow_mask){is_blocked, .follows_neighbour = is_blocked == !!(mask & NEIGHBOUR_BIT)};
}

static void block_truly(bool is_blocked)
{
    if (is_blocked != is_truly_blocked)
        timer_hold(OMITTED_SIGNAL, is_truly_blocked = is_blocked);
}

/* Only the first thread may pass on who sent it. */
static void block_and_send_again(siginfo_t *info, ucontext_t *context)
{
    long pid = CALL(CALL_GET_PID, 0);
    block_truly(true);
    sigaddset(&context->uc_sigmask, RESERVED_SIGNAL);
    if (info->si_code == SI_TKILL)
        CALL(CALL_SIGNAL_THREAD, pid, (uint32_t)process_thread(), RESERVED_SIGNAL);
    else if (CALL(CALL_SIGNAL_QUEUE, pid, RESERVED_SIGNAL, (long)info) != 0 && pid > 0)
        CALL(CALL_SIGNAL_PROCESS, pid, RESERVED_SIGNAL);
}

static __attribute__((noinline)) void act_as_they_would(int number, siginfo_t *info, ucontext_t *context)
{
    struct sigaction action = their_action;
    block_truly(is_truly_blocked && (bits_of(&context->uc_sigmask) & RESERVED_BIT));
    if (action.sa_flags & SA_RESETHAND)
        their_action.sa_handler = SIG_DFL;
    if (action.sa_handler == SIG_DFL) {
        next_sigaction()(number, &action, NULL);
        raise(number);
    } else if (action.sa_handler != SIG_IGN) {
        change_mask(SIG_SETMASK, bits_of(&context->uc_sigmask) | bits_of(&action.sa_mask) | RESERVED_BIT);
        action.sa_sigaction(number, info, context);
    }
}

static void dispatch(int number, siginfo_t *info, void *context)
{
    if (is_tick(info)) {
        __atomic_fetch_add(&running_handlers, 1, __ATOMIC_SEQ_CST);
        our_handler(info, context);
        __atomic_fetch_sub(&running_handlers, 1, __ATOMIC_RELEASE);
    } else if (!is_truly_blocked && is_shadow_blocked(bits_of(&((ucontext_t *)context)->uc_sigmask))) {
        block_and_send_again(info, context);
    } else {
        act_as_they_would(number, info, context);
    }
}

static bool is_handler(const struct sigaction *action)
{
    return action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

/* With all signals blocked, no handler of the target's can jump out of ours. It interrupts calls if theirs would. */
static void install_handler(struct sigaction *earlier)
{
    int restarts = is_handler(&their_action) ? their_action.sa_flags & SA_RESTART : SA_RESTART;
    struct sigaction action = {.sa_sigaction = dispatch, .sa_flags = SA_SIGINFO | SA_ONSTACK | restarts};
    sigfillset(&action.sa_mask);
    next_sigaction()(RESERVED_SIGNAL, &action, earlier);

    /* ThreadSanitizer puts a handler of its own in between, which calls ours later, when the stack is another. libc was
     * asked first because it supplies the code that returns from a signal. */
    struct raw_action installed = {0};
    CALL(CALL_SIGNAL_ACTION, RESERVED_SIGNAL, 0, (long)&installed, sizeof installed.mask);
    if (installed.handler != action.sa_handler) {
        installed.handler = action.sa_handler;
        CALL(CALL_SIGNAL_ACTION, RESERVED_SIGNAL, (long)&installed, 0, sizeof installed.mask);
    }
}

void signals_reserve(tick_handler *handler)
{
    our_handler = handler;
    install_handler(&their_action);
}

static void ignore_reserved(void)
{
    CALL(CALL_SIGNAL_ACTION, RESERVED_SIGNAL, (long)&(struct raw_action){SIG_IGN}, 0, sizeof(uint64_t));
}

/* Nothing tells of a thread that is preempted just as it enters or leaves the handler, so that is given some time. */
void signals_silence_reserved(void)
{
    enum { NAP_NS = 20 * 1000 * 1000, MOST_NAPS = 50 };
    if (!our_handler)
        return;
    ignore_reserved();
    for (int naps = 0, quiet = 0; naps < MOST_NAPS && quiet < 2; naps++) {
        quiet = __atomic_load_n(&running_handlers, __ATOMIC_SEQ_CST) ? 0 : quiet + 1;
        call_nap(NAP_NS);
    }
}

void signals_unblock_reserved(void)
{
    if (is_truly_blocked)
        return;
    uint64_t mask = change_mask(SIG_UNBLOCK, RESERVED_BIT);
    set_shadow((mask & RESERVED_BIT) || is_shadow_blocked(mask), mask);
}

struct shadow_mask signals_shadow_mask(void)
{
    return shadow;
}

void signals_inherit_shadow_mask(struct shadow_mask parents)
{
    shadow = parents;
}

bool signals_hand_over(void)
{
    if (!our_handler)
        return false;
    bool is_ignored = their_action.sa_handler == SIG_IGN, is_blocked = is_shadow_blocked(change_mask(SIG_BLOCK, 0));
    if (is_blocked)
        change_mask(SIG_BLOCK, RESERVED_BIT);
    if (is_ignored)
        ignore_reserved();
    return is_blocked || is_ignored;
}

static bool may_install_handler(void)
{
    return calls_are_allowed(CALL_BIT(CALL_SIGNAL_ACTION) | CALL_BIT(CALL_SIGNAL_RETURN) | CALL_BIT(CALL_READ_CLOCK));
}

void signals_take_back(void)
{
    int saved_errno = errno;
    if (their_action.sa_handler == SIG_IGN && may_install_handler())
        install_handler(NULL);
    if (!is_truly_blocked)
        change_mask(SIG_UNBLOCK, RESERVED_BIT);
    errno = saved_errno;
}

static void set_their_action(const struct sigaction *wanted)
{
    bool had_handler = is_handler(&their_action);
    their_action = *wanted;
    if ((had_handler || is_handler(wanted)) && may_install_handler())
        install_handler(NULL);
}

/* A child of vfork() has handlers of its own and no timer, but its parent's memory. */
static void replace_their_action(const struct sigaction *wanted, struct sigaction *earlier)
{
    struct sigaction before = their_action;
    if (wanted && *process_image && calls_are_allowed(CALL_BIT(CALL_GET_PID)) && process_thread() && !process_is_own())
        next_sigaction()(RESERVED_SIGNAL, wanted, NULL);
    else if (wanted)
        set_their_action(wanted);
    if (earlier)
        *earlier = before;
}

static sighandler_t replace_their_handler(sighandler_t handler)
{
    struct sigaction earlier;
    replace_their_action(&(struct sigaction){.sa_handler = handler, .sa_flags = SA_RESTART}, &earlier);
    return earlier.sa_handler;
}

long signals_replace_raw_action(const void *wanted, void *earlier)
{
    const struct raw_action *raw = wanted;
    struct sigaction before;
    replace_their_action(raw ? &(struct sigaction){.sa_handler = raw->handler, .sa_flags = (int)raw->flags} : NULL,
                         &before);
    if (earlier)
        *(struct raw_action *)earlier = (struct raw_action){before.sa_handler, (unsigned)before.sa_flags};
    return 0;
}

/* The names of the parameters are ours, not those of libc's headers. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *earlier)
{
    if (!our_handler || number < 1 || number >= NSIG)
        return next_sigaction()(number, action, earlier);
    if (number == RESERVED_SIGNAL) {
        replace_their_action(action, earlier);
        return 0;
    }
    struct sigaction wanted = action ? handlers_adapt(number, action) : (struct sigaction){0},
                     asked = action ? *action : wanted;
    if (next_sigaction()(number, action ? &wanted : NULL, earlier) != 0)
        return -1;
    if (earlier)
        handlers_restore(number, earlier);
    if (action)
        handlers_remember(number, &asked);
    return 0;
}

/* libc's do not go through sigaction(). signal() becomes the third in strict ISO C. */
#define DEFINE_LIKE_SIGNAL(name)                                                                                       \
    INTERPOSES_AS(signal_function, name)                                                                               \
    EXPORTED signal_function own_##name __asm__(#name);                                                                \
    sighandler_t own_##name(int number, sighandler_t handler)                                                          \
    {                                                                                                                  \
        bool is_kept = signals_is_reserved(number) && handler != SIG_HOLD;                                             \
        return is_kept ? replace_their_handler(handler) : next_##name()(number, handler);                              \
    }

DEFINE_LIKE_SIGNAL(signal)
DEFINE_LIKE_SIGNAL(bsd_signal)
DEFINE_LIKE_SIGNAL(__sysv_signal)
DEFINE_LIKE_SIGNAL(sysv_signal)
DEFINE_LIKE_SIGNAL(ssignal)
DEFINE_LIKE_SIGNAL(sigset)

EXPORTED int sigignore(int number)
{
    if (!signals_is_reserved(number))
        return next_sigignore()(number);
    replace_their_handler(SIG_IGN);
    return 0;
}

/* Returns an errno. Before glibc 2.32, only a program with libpthread has the first of these. */
static int pass_on_mask(bool is_by_pthread, int how, const sigset_t *set, sigset_t *earlier)
{
    if (is_by_pthread && next_pthread_sigmask())
        return next_pthread_sigmask()(how, set, earlier);
    int saved_errno = errno, code = next_sigprocmask()(how, set, earlier) == 0 ? 0 : errno;
    errno = saved_errno;
    return code;
}

/* Any unblocking takes ours along, which a jump out of a shielded handler may have left blocked. */
static int replace_mask(bool is_by_pthread, int how, const sigset_t *set, sigset_t *earlier)
{
    if (!our_handler)
        return pass_on_mask(is_by_pthread, how, set, earlier);
    uint64_t named = set ? bits_of(set) : 0;
    bool is_named = named & RESERVED_BIT;
    sigset_t wanted, before;
    if (set) {
        wanted = *set;
        signals_put_reserved(&wanted,
                             how == SIG_UNBLOCK ? is_named || !is_truly_blocked : is_named && is_truly_blocked);
    }
    sigemptyset(&before);
    int code = pass_on_mask(is_by_pthread, how, set ? &wanted : NULL, &before);
    if (code)
        return code;
    uint64_t mask = bits_of(&before);
    bool was_blocked = is_shadow_blocked(mask);
    if (set) {
        bool is_blocked = is_named || how == SIG_SETMASK ? is_named && how != SIG_UNBLOCK : was_blocked;
        set_shadow(is_blocked, how == SIG_SETMASK ? named : how == SIG_BLOCK ? mask | named : mask & ~named);
        block_truly(is_truly_blocked && is_blocked && (mask & RESERVED_BIT));
    }
    if (earlier) {
        earlier->__val[0] = mask;
        signals_put_reserved(earlier, was_blocked);
    }
    return 0;
}

EXPORTED int pthread_sigmask(int how, const sigset_t *set, sigset_t *earlier)
{
    return replace_mask(true, how, set, earlier);
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *earlier)
{
    int code = replace_mask(false, how, set, earlier);
    if (code)
        errno = code;
    return code ? -1 : 0;
}

/* Older kernels can fire the timer within the call, which then takes its signal before it waits. */
EXPORTED int sigtimedwait(const sigset_t *set, siginfo_t *info, const struct timespec *timeout)
{
    siginfo_t own;
    info = info ? info : &own;
    int number;
    while ((number = next_sigtimedwait()(set, info, timeout)) == RESERVED_SIGNAL && is_tick(info))
        continue;
    return number;
}

EXPORTED int sigwaitinfo(const sigset_t *set, siginfo_t *info)
{
    return sigtimedwait(set, info, NULL);
}

EXPORTED int sigwait(const sigset_t *set, int *number)
{
    int saved_errno = errno, result;
    while ((result = sigtimedwait(set, NULL, NULL)) < 0 && errno == EINTR)
        continue;
    int code = result < 0 ? errno : 0;
    if (!code)
        *number = result;
    errno = saved_errno;
    return code;
}

/* So could a read of this descriptor. A set that also has the signal's neighbours was filled, and does not mean it. */
EXPORTED int signalfd(int fd, const sigset_t *set, int flags)
{
    sigset_t wanted = *set;
    if (our_handler && sigismember(set, RESERVED_SIGNAL - 1) == 1 && sigismember(set, RESERVED_SIGNAL + 1) == 1)
        signals_put_reserved(&wanted, false);
    return next_signalfd()(fd, &wanted, flags);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
