/* A thread waits for a global lock, which the first one holds for 200 ms. */
#include <pthread.h>
#include <unistd.h>

static struct {
    long sales;
    pthread_mutex_t till;
} shop = {0, PTHREAD_MUTEX_INITIALIZER};

static pthread_barrier_t opening;

static void *sell(void *unused)
{
    pthread_barrier_wait(&opening);
    pthread_mutex_lock(&shop.till);
    shop.sales++;
    pthread_mutex_unlock(&shop.till);
    return unused;
}

int main(void)
{
    pthread_t clerk;
    pthread_barrier_init(&opening, NULL, 2);
    pthread_mutex_lock(&shop.till);
    pthread_create(&clerk, NULL, sell, NULL);
    pthread_barrier_wait(&opening);
    usleep(200000);
    pthread_mutex_unlock(&shop.till);
    pthread_join(clerk, NULL);
    return shop.sales != 1;
}
