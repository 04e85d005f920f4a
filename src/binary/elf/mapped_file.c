#include "binary/elf/mapped_file.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"

enum { RESIDENT_BUDGET = 32 << 20 };

/* The signal handler walks these without a lock, so they are reused and never freed. */
struct mapped_file {
    struct mapped_file *next, *next_unused;
    char *_Atomic start;
    _Atomic size_t size; /* 0 while unused */
    atomic_bool was_cut;
    _Atomic size_t least_resident; /* of the process, since this file's pages were last unmapped */
};

static struct {
    pthread_mutex_t lock;
    struct mapped_file *_Atomic all;
    struct mapped_file *unused;
    struct sigaction earlier_action;
    size_t page_size;
} registry = {.lock = PTHREAD_MUTEX_INITIALIZER};

static bool replace_with_zeros(const char *address)
{
    for (struct mapped_file *file = registry.all; file; file = file->next) {
        size_t size = file->size, offset = (uintptr_t)address - (uintptr_t)file->start;
        if (offset >= size)
            continue;
        offset -= offset % registry.page_size;
        file->was_cut = true;
        return mmap(file->start + offset, size - offset, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) !=
               MAP_FAILED;
    }
    return false;
}

static void handle_bus_error(int number, siginfo_t *details, UNUSED void *context)
{
    int saved_errno = errno;
    bool is_fault = details->si_code > 0;
    if (!is_fault || !replace_with_zeros(details->si_addr)) {
        /* A fault recurs by itself on return, and then meets the earlier action. */
        sigaction(number, &registry.earlier_action, NULL);
        if (!is_fault)
            raise(number);
    }
    errno = saved_errno;
}

static struct mapped_file *take_entry(void)
{
    pthread_mutex_lock(&registry.lock);
    if (!registry.all) {
        registry.page_size = (size_t)sysconf(_SC_PAGESIZE);
        struct sigaction action = {.sa_sigaction = handle_bus_error, .sa_flags = SA_SIGINFO};
        sigaction(SIGBUS, &action, &registry.earlier_action);
    }
    struct mapped_file *file = registry.unused;
    if (file) {
        registry.unused = file->next_unused;
    } else {
        file = memory_new(struct mapped_file);
        file->next = registry.all;
        registry.all = file;
    }
    pthread_mutex_unlock(&registry.lock);
    return file;
}

struct mapped_file *mapped_file_create(int fd, size_t size)
{
    char *start = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (start == MAP_FAILED)
        return NULL;
    struct mapped_file *file = take_entry();
    file->was_cut = false;
    file->least_resident = 0;
    file->start = start;
    file->size = size;
    return file;
}

void mapped_file_destroy(struct mapped_file *file)
{
    if (!file)
        return;
    munmap(file->start, atomic_exchange(&file->size, 0));
    pthread_mutex_lock(&registry.lock);
    file->next_unused = registry.unused;
    registry.unused = file;
    pthread_mutex_unlock(&registry.lock);
}

struct slice mapped_file_bytes(const struct mapped_file *file)
{
    return (struct slice){file->start, file->size};
}

bool mapped_file_was_cut(const struct mapped_file *file)
{
    return file->was_cut;
}

/* Of all the files that this process maps. False without /proc. */
static bool read_resident_size(size_t *size)
{
    enum { SHARED_COLUMN = 2, MAX_TEXT_SIZE = 256 };
    CLEANUP(buffer_deinit) struct buffer text = {0};
    error_destroy(file_read("/proc/self/statm", MAX_TEXT_SIZE, &text));
    struct slice rest = buffer_slice(&text), word = SLICE("");
    for (int column = 0; column <= SHARED_COLUMN; column++)
        slice_split(&rest, ' ', &word);
    uint64_t pages = 0;
    bool is_known = slice_to_u64(word, 10, &pages);
    *size = pages * registry.page_size;
    return is_known;
}

/* Reading one byte maps from 64 KiB to 2 MiB, as the page cache happens to hold the file. So only the kernel can tell
 * how much is mapped. */
void mapped_file_limit_pages(struct mapped_file *file)
{
    size_t resident;
    if (file->size <= RESIDENT_BUDGET)
        return;
    if (!read_resident_size(&resident) || resident > file->least_resident + RESIDENT_BUDGET) {
        madvise(file->start, file->size, MADV_DONTNEED);
        read_resident_size(&resident);
        file->least_resident = resident;
    } else if (resident < file->least_resident) {
        file->least_resident = resident;
    }
}
