#include "console/progress_line.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/number_format.h"
#include "base/progress.h"
#include "base/thread.h"
#include "console/console.h"

enum { TICK_NS = NS_PER_SECOND / 8, QUIET_NS = NS_PER_SECOND / 2, LARGE_FILE_BYTES = 16 << 20 };

/* The cursor returns to where it was, and nothing before it is touched: a program's last line may lack its end. Without
 * wrapping, a long line stays one line. */
#define LINE_START "\0337\033[?7l"
#define LINE_END "\033[K\033[?7h\0338"
#define ERASE "\033[K"

static struct {
    pthread_mutex_t lock; /* guards is_shown; the thread has the rest while it runs */
    pthread_cond_t hidden;
    pthread_t thread;
    bool is_shown, is_drawn;
    int64_t busy_since_ns, hidden_ns, next_tick_ns;
} line = {.lock = PTHREAD_MUTEX_INITIALIZER, .hidden = PTHREAD_COND_INITIALIZER};

static void append_progress(struct buffer *text, const struct progress *progress, int64_t elapsed_ns)
{
    buffer_append_string(text, "sear: ");
    if (progress->file_count > 1)
        buffer_printf(text, "file %s of %s: ", format_count(progress->file).text,
                      format_count(progress->file_count).text);
    console_append_text(text, slice_from_string(progress->step));
    bool is_one_of_many_small = progress->file_count > 1 && progress->total < LARGE_FILE_BYTES;
    if (progress->done < progress->total && !is_one_of_many_small)
        buffer_printf(text, ", %d%%", (int)(100.0 * (double)progress->done / (double)progress->total));
    else if (progress->done && !progress->total)
        buffer_printf(text, ", %s", format_bytes((int64_t)progress->done).text);
    if (elapsed_ns >= NS_PER_SECOND)
        buffer_printf(text, " (%lld s)", (long long)(elapsed_ns / NS_PER_SECOND));
}

/* A job in the background would draw over what the user types. */
static bool is_in_background(void)
{
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    return foreground > 0 && foreground != getpgrp();
}

static void tick(int64_t now_ns)
{
    struct progress progress = progress_read();
    if (!progress.step[0])
        return;
    line.busy_since_ns = line.busy_since_ns ?: now_ns - TICK_NS;
    if (now_ns - line.busy_since_ns < QUIET_NS || is_in_background())
        return;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    buffer_append_string(&text, LINE_START);
    append_progress(&text, &progress, now_ns - line.busy_since_ns);
    buffer_append_string(&text, LINE_END);
    error_destroy(console_write(STDERR_FILENO, buffer_slice(&text)));
    line.is_drawn = true;
}

static void *keep_drawing(UNUSED void *context)
{
    pthread_mutex_lock(&line.lock);
    while (line.is_shown) {
        int64_t now_ns = clock_now_ns();
        if (now_ns >= line.next_tick_ns) {
            tick(now_ns);
            line.next_tick_ns = now_ns + TICK_NS;
        }
        struct timespec until = {line.next_tick_ns / NS_PER_SECOND, line.next_tick_ns % NS_PER_SECOND};
        pthread_cond_clockwait(&line.hidden, &line.lock, CLOCK_MONOTONIC, &until);
    }
    pthread_mutex_unlock(&line.lock);
    return NULL;
}

void progress_line_show(void)
{
    if (!console_can_redraw(STDERR_FILENO))
        return;
    /* Work that follows at once, such as the next file, is the same wait to the user. */
    int64_t now_ns = clock_now_ns();
    if (now_ns - line.hidden_ns > QUIET_NS) {
        line.busy_since_ns = 0;
        line.next_tick_ns = now_ns + TICK_NS;
    }
    progress_watch(true);
    line.is_shown = true;
    if (thread_start(&line.thread, "sear-progress", keep_drawing, NULL))
        line.is_shown = false;
}

void progress_line_hide(void)
{
    progress_watch(false);
    if (!line.is_shown)
        return;
    pthread_mutex_lock(&line.lock);
    line.is_shown = false;
    pthread_cond_signal(&line.hidden);
    pthread_mutex_unlock(&line.lock);
    pthread_join(line.thread, NULL);
    if (line.is_drawn && !is_in_background())
        error_destroy(console_write(STDERR_FILENO, SLICE(ERASE)));
    line.is_drawn = false;
    line.hidden_ns = clock_now_ns();
}
