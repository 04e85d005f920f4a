#include "http/server/tasks/read_ahead.h"

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0)
        continue;
}

static void *read_all(void *context)
{
    struct read_ahead *reader = context;
    for (size_t count = 0;; count++) {
        struct read_result result;
        result.error = feed_next(&result.profile);
        wait_for(&reader->emptied);
        reader->ring[count % ARRAY_COUNT(reader->ring)] = result;
        sem_post(&reader->filled);
        if (result.error || !result.profile)
            return NULL;
    }
}

void read_ahead_start(struct read_ahead *reader)
{
    *reader = (struct read_ahead){0};
    sem_init(&reader->filled, 0, 0);
    sem_init(&reader->emptied, 0, ARRAY_COUNT(reader->ring));
    reader->has_thread = pthread_create(&reader->thread, NULL, read_all, reader) == 0;
}

struct error *read_ahead_next(struct read_ahead *reader, struct profile **profile)
{
    if (!reader->has_thread)
        return feed_next(profile);
    wait_for(&reader->filled);
    struct read_result result = reader->ring[reader->taken++ % ARRAY_COUNT(reader->ring)];
    sem_post(&reader->emptied);
    if (result.error || !result.profile)
        pthread_join(reader->thread, NULL);
    *profile = result.profile;
    return result.error;
}
