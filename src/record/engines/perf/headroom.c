#include "record/engines/perf/headroom.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/file.h"
#include "binary/elf/elf_image.h"

/* For each CPU: what whole samples at the usual rate take, with exact waits; and the least that is worth having. */
enum { WANTED_PER_CPU = 616 << 10, LEAST_PER_CPU = 64 << 10, FILLER_PIECES = 8 };

static bool names_io_uring(const char *path)
{
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    error_destroy(path ? elf_image_open(path, &image) : NULL);
    static const char *const tables[] = {".dynstr", ".strtab"};
    bool is_named = false;
    for (size_t i = 0; image && !is_named && i < ARRAY_COUNT(tables); i++) {
        struct slice names = SLICE("");
        error_destroy(elf_image_read_section(image, tables[i], &names));
        is_named = slice_find(names, "io_uring");
    }
    return is_named;
}

static bool target_names_io_uring(const struct recording *recording)
{
    if (recording->target.kind == TARGET_COMMAND) {
        AUTO_FREE char *path = launch_find_program(recording->options->command[0]);
        return names_io_uring(path);
    }
    vector_for_each (pid, &recording->target.pids) {
        AUTO_FREE char *path = string_printf("/proc/%u/exe", *pid);
        if (names_io_uring(path))
            return true;
    }
    return false;
}

/* Rings then have twice the limit, less this. Only a program that is known to need it gets it at their expense. */
static int64_t choose_headroom(const struct recording *recording, int64_t limit, int64_t cpus)
{
    int64_t half = limit / 2, spare = 2 * limit - cpus * WANTED_PER_CPU;
    bool is_owed = spare < half && 2 * limit - half >= cpus * LEAST_PER_CPU && target_names_io_uring(recording);
    return is_owed ? half : MIN(spare, half);
}

void headroom_reserve(struct perf_rings *filler, const struct recording *recording)
{
    struct rlimit limits;
    int64_t per_cpu_kb, cpus = (int64_t)recording->cpus.online.count;
    if (geteuid() == 0 || getrlimit(RLIMIT_MEMLOCK, &limits) != 0 || limits.rlim_cur > INT64_MAX / 2 ||
        !file_read_integer("/proc/sys/kernel/perf_event_mlock_kb", &per_cpu_kb))
        return;
    int64_t limit = (int64_t)limits.rlim_cur, headroom = choose_headroom(recording, limit, cpus);
    int64_t excess = cpus * per_cpu_kb * 1024 - (limit - headroom), page = getpagesize(), piece = page;
    if (headroom <= 0 || excess <= 0)
        return;
    while (2 * piece * FILLER_PIECES <= excess)
        piece *= 2;
    int failure = perf_rings_open(filler, &any_cpu, 1, (size_t)piece, 0);
    while (!failure && (excess -= piece + page) > 0)
        failure = perf_rings_add_shard(filler, 0);
}
