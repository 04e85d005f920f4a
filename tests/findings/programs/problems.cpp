// Programs that each have one problem, and their mended twins. Each runs for a set CPU time, however busy the machine.
//
//     problems KIND [mended]
//
// A comment "site: KIND" marks the line that the finding must name.
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

#define APART __attribute__((noipa))
#define KEEP(value) asm volatile("" : : "g"(value) : "memory")

// A macro, so that the time is the enclosing function's own, on one line.
#define SPIN(count)                                                                                                    \
    for (long left = (count); left > 0; left--)                                                                        \
    KEEP(left)

static bool mended;
static const double RUN_SECONDS = 0.25;

static double cpu_seconds()
{
    timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<double>(now.tv_sec) + static_cast<double>(now.tv_nsec) / 1e9;
}

static void repeat(void (*step)(), double seconds = RUN_SECONDS)
{
    for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
        step();
}

static void run_pool(unsigned count, void (*job)(unsigned))
{
    std::vector<std::thread> threads;
    for (unsigned index = 0; index < count; index++)
        threads.emplace_back([=] {
            pthread_setname_np(pthread_self(), ("worker-" + std::to_string(index)).c_str());
            job(index);
        });
    for (std::thread &thread : threads)
        thread.join();
}

APART void compute()
{
    SPIN(500000);
}

template <int N> APART void stage(long size)
{
    SPIN(size);
}

template <int... N> __attribute__((always_inline)) inline void stages(long size, std::integer_sequence<int, N...>)
{
    (stage<N>(size), ...);
}

APART void checksum()
{
    SPIN(mended ? 10000 : 1500000); // site: hotspot
}

APART void hotspot()
{
    checksum();
    stages(40000, std::make_integer_sequence<int, 10>());
}

APART void *fill(void *block)
{
    SPIN(mended ? 200 : 5);
    return block;
}

APART void allocation()
{
    static char pool[4096];
    for (size_t size = 1; size < sizeof pool; size++) {
        if (mended)
            fill(pool);
        else
            free(fill(malloc(size))); // site: allocation
    }
}

APART void copy()
{
    static std::vector<char> original(1 << 17, 'a'), spare(1 << 17);
    for (int i = 0; i < 100; i++) {
        KEEP(mended ? original.data() : memcpy(spare.data(), original.data(), original.size())); // site: copy
        SPIN(2000);
    }
}

APART int parse_digit(char c)
{
    if (c > '9' && !mended)
        throw std::invalid_argument("no digit"); // site: exception
    return c > '9' ? -1 : c - '0';
}

APART void exception()
{
    for (int i = 0; i < 500; i++) {
        SPIN(1000);
        try {
            KEEP(parse_digit('x'));
        } catch (const std::invalid_argument &) {
            KEEP(i);
        }
    }
}

APART void page_fault()
{
    const size_t size = 1 << 20;
    static char *pages;
    if (!pages)
        pages = static_cast<char *>(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    for (size_t at = 0; at < size; at += 4096)
        pages[at] = 1; // site: page-fault
    SPIN(100000);
    if (!mended)
        madvise(pages, size, MADV_DONTNEED);
}

APART void small_writes()
{
    static const int log = open("/dev/null", O_WRONLY);
    static char text[4096];
    SPIN(200000);
    for (size_t at = 0, piece = mended ? sizeof text : 1; at < sizeof text; at += piece)
        KEEP(write(log, text + at, piece)); // site: syscall
}

APART long sum_list(int length)
{
    SPIN(50);
    long rest = length ? sum_list(length - 1) : 0; // site: recursion
    KEEP(rest);
    return rest + length;
}

APART void recursion()
{
    for (int i = 0; i < (mended ? 8000 : 40); i++)
        KEEP(sum_list(mended ? 0 : 200));
}

// Each call lasts several periods, so that no caller goes without samples by chance.
APART void look_up() // site: fragmented
{
    SPIN(mended ? 500 : 30000000);
}

template <int N> APART void handler()
{
    look_up();
    KEEP(N);
}

template <int... N> APART void handle_all(std::integer_sequence<int, N...>)
{
    (handler<N>(), ...);
}

APART void fragmented()
{
    handle_all(std::make_integer_sequence<int, 12>());
    compute();
}

struct Cache {
    long hits;
    std::mutex mu;
} cache;

APART void snapshot()
{
    std::unique_lock<std::mutex> guard(cache.mu);
    if (mended)
        guard.unlock();
    usleep(40000);
}

APART void count_hit()
{
    std::lock_guard<std::mutex> guard(cache.mu); // site: lock
    cache.hits++;
}

APART void lock(unsigned index)
{
    for (int i = 0; i < 15; i++) {
        if (index)
            count_hit();
        else
            snapshot();
        usleep(5000);
    }
}

APART void fetch(int from)
{
    char byte;
    while (read(from, &byte, 1) > 0) // site: io
        compute();
}

// The twin's data is there before it is needed.
APART void io()
{
    int ends[2];
    if (pipe(ends) != 0)
        abort();
    std::thread source([&] {
        for (int i = 0; i < 10; i++) {
            usleep(40000);
            KEEP(write(ends[1], "x", 1));
        }
        close(ends[1]);
    });
    if (mended)
        source.join();
    fetch(ends[0]);
    if (!mended)
        source.join();
}

static unsigned cores()
{
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        abort();
    return static_cast<unsigned>(CPU_COUNT(&allowed));
}

APART void crunch()
{
    SPIN(500000); // site: oversubscribed imbalance
}

static void crowd_job(unsigned)
{
    repeat(crunch, mended ? 0.15 : 0.04);
}

static void uneven_job(unsigned index)
{
    repeat(crunch, mended ? 0.2 : index == 1 ? 0.3 : 0.02);
}

int main(int count, char **arguments)
{
    static const std::pair<const char *, void (*)()> programs[] = {
        {"hotspot", [] { repeat(hotspot); }},
        {"allocation", [] { repeat(allocation); }},
        {"copy", [] { repeat(copy); }},
        {"exception", [] { repeat(exception); }},
        {"page-fault", [] { repeat(page_fault); }},
        {"syscall", [] { repeat(small_writes); }},
        {"recursion", [] { repeat(recursion); }},
        {"fragmented", [] { repeat(fragmented); }},
        {"lock", [] { run_pool(4, lock); }},
        {"io", io},
        {"oversubscribed", [] { run_pool(mended ? cores() : 6 * cores(), crowd_job); }},
        {"imbalance", [] { run_pool(3, uneven_job); }},
        {"quality", [] { repeat(compute, mended ? RUN_SECONDS : 0.04); }},
    };
    mended = count > 2;
    for (const auto &[name, run] : programs) {
        if (count > 1 && strcmp(arguments[1], name) == 0) {
            run();
            return 0;
        }
    }
    return 2;
}
