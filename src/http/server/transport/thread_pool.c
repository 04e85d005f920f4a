#include "http/server/transport/thread_pool.h"

#include "base/thread.h"
#include "base/vector.h"

struct thread_pool {
    void (*work)(void *item);
    VECTOR(pthread_t) threads;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    void **ring;
    size_t first, count, limit;
    bool is_closing;
};

static void *take(struct thread_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    while (!pool->count && !pool->is_closing)
        pthread_cond_wait(&pool->changed, &pool->lock);
    void *item = NULL;
    if (pool->count) {
        item = pool->ring[pool->first++ % pool->limit];
        pool->count--;
    }
    pthread_mutex_unlock(&pool->lock);
    return item;
}

static void *serve(void *context)
{
    struct thread_pool *pool = context;
    for (void *item; (item = take(pool));)
        pool->work(item);
    return NULL;
}

struct error *thread_pool_create(size_t thread_count, size_t queue_limit, void (*work)(void *item),
                                 struct thread_pool **result)
{
    struct thread_pool *pool = *result = memory_new(struct thread_pool);
    *pool = (struct thread_pool){work, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER,
                                 .ring = memory_new_array(void *, queue_limit), .limit = queue_limit};
    while (pool->threads.count < thread_count) {
        pthread_t thread;
        int code = thread_start(&thread, "sear-request", serve, pool);
        if (code)
            return error_from_system(code, "cannot start a thread");
        vector_push(&pool->threads, thread);
    }
    return NULL;
}

void thread_pool_destroy(struct thread_pool *pool)
{
    if (!pool)
        return;
    pthread_mutex_lock(&pool->lock);
    pool->is_closing = true;
    pthread_cond_broadcast(&pool->changed);
    pthread_mutex_unlock(&pool->lock);
    vector_for_each (thread, &pool->threads)
        pthread_join(*thread, NULL);
    vector_deinit(&pool->threads);
    memory_free(pool->ring);
    memory_free(pool);
}

bool thread_pool_submit(struct thread_pool *pool, void *item)
{
    pthread_mutex_lock(&pool->lock);
    bool has_room = pool->count < pool->limit;
    if (has_room)
        pool->ring[(pool->first + pool->count++) % pool->limit] = item;
    pthread_mutex_unlock(&pool->lock);
    pthread_cond_signal(&pool->changed);
    return has_room;
}
