/* System calls whose figures are known. Each argument is a scene, and the number after it its size. */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCENE __attribute__((noinline))

static long size;
static int log_fd;
static char block[8192];

static void check(long result)
{
    if (result < 0)
        abort();
}

SCENE static void log_request(void)
{
    check(write(log_fd, "GET\n", 4));
}

SCENE static void log_reply(void)
{
    check(write(log_fd, "200\n", 4));
}

static void *serve(void *unused)
{
    for (long i = 0; i < size; i++)
        log_request();
    return unused;
}

/* Two threads and a child, each with `size` writes. No call depends on who runs first. */
static void family(void)
{
    log_fd = open("svc.log", O_WRONLY | O_CREAT | O_APPEND, 0600);
    pid_t child = fork();
    if (!child)
        _exit(serve(NULL) != NULL);
    pthread_t thread;
    pthread_create(&thread, NULL, serve, NULL);
    serve(NULL);
    pthread_join(thread, NULL);
    waitpid(child, NULL, 0);
    for (int i = 0; i < 7; i++)
        check(-1 - open("missing", O_RDONLY));
}

/* Four threads with `size` writes each, which preempt one another on one CPU. */
static void crowd(void)
{
    cpu_set_t here = {0};
    CPU_SET(sched_getcpu(), &here);
    check(sched_setaffinity(0, sizeof here, &here));
    log_fd = open("/dev/null", O_WRONLY);
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&threads[i], NULL, serve, NULL);
    for (int i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
}

/* A cycle of four, in step with which a fixed stride would fall. */
static void shares(void)
{
    log_fd = open("/dev/null", O_WRONLY);
    for (long i = 0; i < size; i++) {
        if (i % 4)
            log_request();
        else
            log_reply();
    }
}

static void sizes(void)
{
    int fd = open("/dev/zero", O_RDONLY);
    for (size_t bytes = 0; bytes <= 5000; bytes++)
        check(readv(fd, &(struct iovec){block, bytes}, 1));
}

static void blocks(void)
{
    int fd = open("/dev/null", O_WRONLY);
    for (long i = 0; i < size; i++)
        check(write(fd, block, sizeof block));
}

static void pipes(void)
{
    for (long i = 0; i < size; i++) {
        int ends[2];
        check(pipe(ends));
        check(write(ends[1], "abc", 3));
        close(ends[0]);
        close(ends[1]);
    }
}

static void misses(void)
{
    for (long i = 0; i < size; i++)
        check(-1 - access("missing", R_OK));
}

static void naps(void)
{
    for (long i = 0; i < 100; i++)
        usleep(i % 50 ? 1 : 300000);
}

/* Each write fills the pipe, whose reader takes its time. */
static void stalls(void)
{
    int ends[2];
    check(pipe(ends));
    check(fcntl(ends[1], F_SETPIPE_SZ, 4096));
    if (!fork()) {
        close(ends[1]);
        while (read(ends[0], block, sizeof block) > 0)
            usleep(10000);
        _exit(0);
    }
    for (long i = 0; i < size; i++)
        check(write(ends[1], block, sizeof block));
    close(ends[1]);
    wait(NULL);
}

static void talk(int family, struct sockaddr *address, socklen_t length)
{
    int listener = socket(family, SOCK_STREAM, 0), client = socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    check(bind(listener, address, length));
    check(listen(listener, 1));
    check(getsockname(listener, address, &length));
    check(connect(client, address, length));
    check(send(client, "ping", 4, MSG_NOSIGNAL));
    check(recv(accept(listener, NULL, NULL), block, sizeof block, 0));
}

static void sockets(void)
{
    struct sockaddr_in internet = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_un local = {AF_UNIX, "own.sock"};
    talk(AF_INET, (struct sockaddr *)&internet, sizeof internet);
    talk(AF_UNIX, (struct sockaddr *)&local, sizeof local);
    printf("%d\n", ntohs(internet.sin_port));
}

/* Says that it is there, and waits for a line. */
static void hold(void)
{
    check(writev(STDOUT_FILENO, &(struct iovec){"ready\n", 6}, 1));
    check(read(STDIN_FILENO, block, 1));
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {{"family", family},   {"shares", shares}, {"sizes", sizes}, {"blocks", blocks},
                  {"pipes", pipes},     {"misses", misses}, {"naps", naps},   {"stalls", stalls},
                  {"sockets", sockets}, {"hold", hold},     {"crowd", crowd}};
    for (int i = 1; i < count; i++) {
        size = i + 1 < count ? strtol(arguments[i + 1], NULL, 10) : 0;
        for (size_t scene = 0; scene < sizeof scenes / sizeof *scenes; scene++)
            if (strcmp(arguments[i], scenes[scene].name) == 0)
                scenes[scene].play();
    }
    return 0;
}
