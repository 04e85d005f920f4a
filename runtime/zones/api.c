/* What <sear/sear.h> declares. */
#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sear/sear.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "runtime/zones/sites.h"
#include "runtime/zones/stream.h"

#undef sear_zone_begin
#undef sear_zone_end

#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)

enum { PAUSE_TIMEOUT_SECONDS = 1 };

int sear_connected;

/* Before the program's own constructors, which may have zones. */
__attribute__((constructor(101))) static void connect_to_recorder(void)
{
    int saved_errno = errno;
    sear_connected = stream_set_up();
    errno = saved_errno;
}

static inline bool is_recording(void)
{
    return globals && runtime_state_of(&zone_header->common) == RUNTIME_RECORDING;
}

static inline uint32_t number_site(uint32_t *site, const char *name, const char *file, int line)
{
    uint32_t id = site ? __atomic_load_n(site, __ATOMIC_ACQUIRE) : 0;
    if (UNLIKELY(!id)) {
        id = site_find(name, file, (uint32_t)line);
        if (site)
            __atomic_store_n(site, id, __ATOMIC_RELEASE);
    }
    return id;
}

static void write_long(uint64_t ticks, enum zone_long_type type, const void *bytes, size_t size)
{
    size_t count = 1 + (size + 7) / 8;
    uint64_t *words = stream_reserve(count, type == ZONE_LONG_END);
    if (!words)
        return;
    words[0] = zone_event(ticks, size << ZONE_LONG_TYPE_BITS | type, ZONE_EVENT_LONG);
    memcpy(words + 1, bytes, size);
    stream_commit(count);
}

sear_zone sear_zone_begin_at(uint32_t *site, const char *name, const char *file, int line)
{
    if (UNLIKELY(!is_recording()))
        return 0;
    uint32_t id = number_site(site, name, file, line);
    /* Opening a ring should not count in the zone. Nor is the clock read while a signal handler could not write. */
    if (UNLIKELY(!stream.slot) && !stream.is_writing && stream_reserve(1, false))
        stream_commit(0);
    uint64_t ticks = zone_read_ticks(counts_cycles), *word = stream_reserve(1, false);
    if (UNLIKELY(!word))
        return 0;
    sear_zone zone = ++stream.last_zone;
    *word = zone_event(ticks, id, ZONE_EVENT_BEGIN);
    stream_commit(1);
    return zone;
}

sear_zone sear_zone_begin(const char *name)
{
    return sear_zone_begin_at(NULL, name, NULL, 0);
}

/* A forked child leaves the scopes that its parent entered, but those zones are the parent's to end. */
__attribute__((noinline)) static void end_distant_zone(uint64_t ticks, sear_zone zone)
{
    if (globals && zone >> ZONE_SERIAL_BITS >= first_own_stream)
        write_long(ticks, ZONE_LONG_END, &zone, sizeof zone);
}

void sear_zone_end(sear_zone zone)
{
    if (UNLIKELY(!zone))
        return;
    uint64_t ticks = zone_read_ticks(counts_cycles);
    /* Half the range, since a signal handler may yet begin some zones. */
    if (UNLIKELY(stream.last_zone - zone >= ZONE_SITE_COUNT / 2)) {
        end_distant_zone(ticks, zone);
        return;
    }
    uint64_t *word = stream_reserve(1, true);
    if (UNLIKELY(!word))
        return;
    *word = zone_event(ticks, stream.last_zone - zone, ZONE_EVENT_END);
    stream_commit(1);
}

static void write_text(enum zone_long_type type, const char *text)
{
    if (is_recording() && text)
        write_long(zone_read_ticks(counts_cycles), type, text, strnlen(text, ZONE_MAX_TEXT_SIZE));
}

void sear_text(const char *text)
{
    write_text(ZONE_LONG_TEXT, text);
}

void sear_mark(const char *text)
{
    write_text(ZONE_LONG_MARK, text);
}

void sear_frame(void)
{
    write_text(ZONE_LONG_FRAME, "");
}

void sear_counter_at(uint32_t *site, const char *name, double value)
{
    if (!is_recording())
        return;
    struct zone_counter counter = {number_site(site, name, NULL, 0), value};
    write_long(zone_read_ticks(counts_cycles), ZONE_LONG_COUNTER, &counter, sizeof counter);
}

/* False if the recorder did not answer in time. */
static bool await_answer(uint32_t request)
{
    struct timespec deadline;
    clock_gettime(CLOCK_MONOTONIC, &deadline);
    deadline.tv_sec += PAUSE_TIMEOUT_SECONDS;
    for (;;) {
        uint32_t answers = __atomic_load_n(&globals->pause_answers, __ATOMIC_ACQUIRE);
        if ((int32_t)(answers - request) >= 0)
            return true;
        if (syscall(SYS_futex, &globals->pause_answers, FUTEX_WAIT_BITSET, answers, &deadline, NULL,
                    FUTEX_BITSET_MATCH_ANY) != 0 &&
            errno != EINTR && errno != EAGAIN)
            return false;
    }
}

/* A recorder that has let one request time out is not waited for again until it has answered that one. */
static void request_pause(bool pauses)
{
    static uint32_t unanswered;
    if (!globals || runtime_state_of(&zone_header->common) == RUNTIME_STOPPED)
        return;
    int saved_errno = errno;
    __atomic_store_n(&globals->wishes_pause, pauses, __ATOMIC_RELAXED);
    uint32_t request = __atomic_add_fetch(&globals->pause_requests, 1, __ATOMIC_RELEASE);
    syscall(SYS_futex, &globals->pause_requests, FUTEX_WAKE, INT_MAX);
    uint32_t earlier = __atomic_load_n(&unanswered, __ATOMIC_RELAXED);
    bool is_stalled = earlier && (int32_t)(__atomic_load_n(&globals->pause_answers, __ATOMIC_RELAXED) - earlier) < 0;
    if (!is_stalled && !await_answer(request))
        __atomic_store_n(&unanswered, request, __ATOMIC_RELAXED);
    errno = saved_errno;
}

void sear_pause(void)
{
    request_pause(true);
}

void sear_resume(void)
{
    request_pause(false);
}
