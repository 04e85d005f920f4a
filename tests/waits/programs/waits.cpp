// Waits of known kinds and lengths. Each scene prints "NAME NANOSECONDS" for what it measured itself.
//
//     waits SCENE [NUMBER]
#include <atomic>
#include <cerrno>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <future>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <thread>
#include <vector>

#include <arpa/inet.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define SITE extern "C" __attribute__((noinline))

// Keeps the call before it from becoming a jump.
#define STAY() asm volatile("")

constexpr long US = 1000, MS = 1000 * US;

static long now(clockid_t clock = CLOCK_MONOTONIC)
{
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec * 1000 * MS + time.tv_nsec;
}

static void pause_for(long length)
{
    timespec time{length / (1000 * MS), length % (1000 * MS)};
    if (nanosleep(&time, nullptr) != 0)
        abort();
}

static void spin_for(long length)
{
    for (long end = now(CLOCK_THREAD_CPUTIME_ID) + length; now(CLOCK_THREAD_CPUTIME_ID) < end;)
        for (int i = 0; i < 2000; i++)
            STAY();
}

// The time off the CPU, from its creation on.
struct Stopwatch {
    long start = now() - now(CLOCK_THREAD_CPUTIME_ID);
    long read() const
    {
        return now() - now(CLOCK_THREAD_CPUTIME_ID) - start;
    }
};

static void report(const char *name, long value)
{
    dprintf(STDOUT_FILENO, "%s %ld\n", name, value);
}

struct Crew {
    std::vector<std::thread> threads;

    void add(const char *name, const std::function<void()> &work)
    {
        threads.emplace_back([name, work, birth = now()] {
            pthread_setname_np(pthread_self(), name);
            Stopwatch watch;
            long start = now();
            work();
            report(name, watch.read());
            report((std::string(name) + ".work").c_str(), now() - start);
            report((std::string(name) + ".life").c_str(), now() - birth);
        });
    }

    ~Crew()
    {
        for (auto &thread : threads)
            thread.join();
    }
};

struct Cache {
    long hits[9];
    std::mutex mu;
} cache;

namespace store
{
struct Base {
    char name[24];
    std::shared_mutex guard;
};
struct Shard : Base {
    pthread_mutex_t locks[2][3];
};
Shard shards[4];
} // namespace store

sem_t tickets;
int bare_word;
std::mutex queue_lock, first_lock, second_lock;
std::condition_variable has_work;
pthread_barrier_t phase;

SITE void known_sleep(long length)
{
    pause_for(length);
    STAY();
}

SITE void known_read(int fd)
{
    char bytes[40];
    if (read(fd, bytes, sizeof bytes) != 1)
        abort();
}

SITE void known_lock(std::mutex &mutex)
{
    std::lock_guard<std::mutex> held(mutex);
    STAY();
}

SITE void sleep_holding(std::mutex &mutex, std::atomic<bool> &holds, long length)
{
    std::lock_guard<std::mutex> held(mutex);
    holds = true;
    pause_for(length);
}

SITE void spin_holding(std::mutex &mutex, std::atomic<bool> &holds, long length)
{
    std::lock_guard<std::mutex> held(mutex);
    holds = true;
    spin_for(length);
}

SITE int dig(int depth, long length)
{
    volatile char filler[1000];
    filler[0] = 1;
    if (depth)
        return dig(depth - 1, length) + filler[0];
    known_sleep(length);
    return filler[0];
}

static void await(const std::atomic<bool> &flag)
{
    while (!flag)
        pause_for(100 * US);
}

static void send_byte(int fd)
{
    if (write(fd, "x", 1) != 1)
        abort();
}

static void connect_over_tcp(int *ends)
{
    sockaddr_in address{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof address;
    auto *any = reinterpret_cast<sockaddr *>(&address);
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    ends[0] = socket(AF_INET, SOCK_STREAM, 0);
    if (bind(listener, any, size) || listen(listener, 1) || getsockname(listener, any, &size) ||
        connect(ends[0], any, size))
        abort();
    ends[1] = accept(listener, nullptr, nullptr);
}

// One thread for each kind of wait, all for about `length`.
static void every_kind(long length)
{
    int piped[2], local[2], tcp[2];
    if (pipe(piped) || socketpair(AF_UNIX, SOCK_STREAM, 0, local))
        abort();
    connect_over_tcp(tcp);
    sem_init(&tickets, 0, 0);
    pthread_barrier_init(&phase, nullptr, 2);
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
    static pthread_mutex_t inheriting;
    pthread_mutex_init(&inheriting, &attributes);
    auto on_heap = std::make_unique<std::mutex>();
    std::mutex busy;
    std::promise<void> promise;
    std::atomic<bool> holds{false}, spins{false};
    bool is_over = false;

    pthread_mutex_lock(&inheriting);
    pthread_mutex_lock(&store::shards[2].locks[1][2]);
    store::shards[3].guard.lock();
    on_heap->lock();

    Crew crew;
    crew.add("holder", [&] { sleep_holding(cache.mu, holds, length); });
    crew.add("spinner", [&] { spin_holding(busy, spins, length / 5); });
    await(holds);
    await(spins);
    crew.add("locker", [] { known_lock(cache.mu); });
    crew.add("behind-spinner", [&] { known_lock(busy); });
    crew.add("heap", [&] { known_lock(*on_heap); });
    crew.add("shard", [] { pthread_mutex_lock(&store::shards[2].locks[1][2]); });
    crew.add("inheriting", [] { pthread_mutex_lock(&inheriting); });
    crew.add("rwlock", [] { std::shared_lock<std::shared_mutex> held(store::shards[3].guard); });
    crew.add("semaphore", [] { sem_wait(&tickets); });
    crew.add("futex", [] { syscall(SYS_futex, &bare_word, FUTEX_WAIT_PRIVATE, 0, nullptr); });
    crew.add("barrier", [] { pthread_barrier_wait(&phase); });
    crew.add("future", [&] { promise.get_future().wait(); });
    crew.add("pool", [&] {
        std::unique_lock<std::mutex> held(queue_lock);
        has_work.wait(held, [&] { return is_over; });
    });
    crew.add("sleeper", [&] { known_sleep(length); });
    crew.add("deep", [&] { dig(300, length); });
    crew.add("pipe", [&] { known_read(piped[0]); });
    crew.add("unix", [&] { known_read(local[0]); });
    crew.add("tcp", [&] { known_read(tcp[0]); });
    crew.add("loop", [&] {
        epoll_event event{};
        epoll_wait(epoll_create1(0), &event, 1, static_cast<int>(length / MS));
    });
    std::thread([&] { pause_for(length); }).join();

    for (int fd : {piped[1], local[1], tcp[1]})
        send_byte(fd);
    on_heap->unlock();
    store::shards[3].guard.unlock();
    pthread_mutex_unlock(&store::shards[2].locks[1][2]);
    pthread_mutex_unlock(&inheriting);
    sem_post(&tickets);
    __atomic_store_n(&bare_word, 1, __ATOMIC_SEQ_CST);
    syscall(SYS_futex, &bare_word, FUTEX_WAKE_PRIVATE, 1);
    promise.set_value();
    pthread_barrier_wait(&phase);
    std::lock_guard<std::mutex> held(queue_lock);
    is_over = true;
    has_work.notify_all();
}

SITE void brief_sleep()
{
    pause_for(100 * US);
    STAY();
}

SITE void longer_sleep()
{
    pause_for(600 * US);
    STAY();
}

// As many of each, so that stacks which are sampled by count and not by length come out wrong.
static void short_sleeps(long count)
{
    long brief = 0, longer = 0;
    for (long i = 0; i < count; i++) {
        Stopwatch watch;
        brief_sleep();
        long middle = watch.read();
        longer_sleep();
        brief += middle;
        longer += watch.read() - middle;
    }
    report("brief_sleep", brief);
    report("longer_sleep", longer);
}

SITE void hold_briefly()
{
    std::lock_guard<std::mutex> held(cache.mu);
    pause_for(200 * US);
}

static void contend(long count)
{
    Crew crew;
    for (const char *name : {"rival-1", "rival-2"})
        crew.add(name, [count] {
            for (long i = 0; i < count; i++) {
                hold_briefly();
                pause_for(20 * US);
            }
        });
}

// More threads than the timer engine polls at one tick, all in line for one lock.
static void convoy(long count)
{
    Crew crew;
    for (long i = 0; i < count; i++)
        crew.add("member", [] {
            for (int turn = 0; turn < 10; turn++)
                hold_briefly();
        });
}

static void ping_pong(long count)
{
    int there[2], back[2];
    if (pipe(there) || pipe(back))
        abort();
    long start = now();
    {
        Crew crew;
        crew.add("ping", [&] {
            for (long i = 0; i < count; i++) {
                send_byte(there[1]);
                known_read(back[0]);
            }
        });
        crew.add("pong", [&] {
            for (long i = 0; i < count; i++) {
                known_read(there[0]);
                send_byte(back[1]);
            }
        });
    }
    report("elapsed", now() - start);
}

SITE void lock_both(std::mutex &first, std::mutex &second)
{
    std::lock_guard<std::mutex> held(first);
    pthread_barrier_wait(&phase);
    known_lock(second);
}

// These run until their input ends.
static void await_input_end()
{
    report("ready", 1);
    for (char byte; read(STDIN_FILENO, &byte, 1) > 0;)
        continue;
    _exit(0);
}

static void deadlock(long)
{
    pthread_barrier_init(&phase, nullptr, 3);
    Crew crew;
    crew.add("forward", [] { lock_both(first_lock, second_lock); });
    crew.add("backward", [] { lock_both(second_lock, first_lock); });
    pthread_barrier_wait(&phase);
    crew.add("bystander", [] { known_lock(first_lock); });
    crew.add("selfish", [] {
        cache.mu.lock();
        known_lock(cache.mu);
    });
    await_input_end();
}

static void idle_threads(long count)
{
    Crew crew;
    for (long i = 0; i < count; i++)
        crew.add("idle", [] {
            std::unique_lock<std::mutex> held(queue_lock);
            has_work.wait(held, [] { return false; });
        });
    await_input_end();
}

// Calls that a signal or a stop would cut short, each of which aborts if it is.
static void fragile_calls(long count)
{
    int ends[2], events = epoll_create1(0);
    if (pipe(ends))
        abort();
    std::vector<char> data(1 << 20);
    Crew crew;
    crew.add("writer", [&] {
        for (long i = 0; i < count; i++)
            if (write(ends[1], data.data(), data.size()) != static_cast<ssize_t>(data.size()))
                abort();
    });
    crew.add("reader", [&] {
        std::vector<char> part(1 << 16);
        for (long left = count * static_cast<long>(data.size()); left > 0; pause_for(100 * US))
            left -= read(ends[0], part.data(), part.size());
    });
    epoll_event event{};
    for (long i = 0; i < count; i++)
        if (epoll_wait(events, &event, 1, 2) != 0 || poll(nullptr, 0, 2) != 0)
            abort();
}

static void secretive(long length)
{
    prctl(PR_SET_DUMPABLE, 0);
    Stopwatch watch;
    known_sleep(length);
    report("known_sleep", watch.read());
}

// The sleeper is left behind by its parent, as a daemon is.
static void orphan(long length)
{
    int ends[2];
    if (pipe(ends))
        abort();
    if (fork() == 0) {
        pid_t parent = getpid();
        if (fork() != 0)
            _exit(0);
        while (getppid() == parent)
            pause_for(MS);
        known_sleep(length);
        send_byte(ends[1]);
        _exit(0);
    }
    wait(nullptr);
    known_read(ends[0]);
}

int main(int count, char **arguments)
{
    const std::map<std::string, void (*)(long)> scenes = {
        {"kinds", every_kind},  {"short", short_sleeps}, {"contend", contend},       {"ping-pong", ping_pong},
        {"deadlock", deadlock}, {"idle", idle_threads},  {"fragile", fragile_calls}, {"secretive", secretive},
        {"orphan", orphan},     {"convoy", convoy},
    };
    if (count < 2 || !scenes.count(arguments[1]))
        return 2;
    scenes.at(arguments[1])(count > 2 ? strtol(arguments[2], nullptr, 10) : 0);
    return 0;
}
