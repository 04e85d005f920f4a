/* Threads that take items from a bounded queue, in order. */
#pragma once

#include "base/error.h"

struct thread_pool;

struct error *thread_pool_create(size_t thread_count, size_t queue_limit, void (*work)(void *item),
                                 struct thread_pool **result) MUST_CHECK;

/* Works off the queue first. */
void thread_pool_destroy(struct thread_pool *pool);

/* False if the queue is full. */
bool thread_pool_submit(struct thread_pool *pool, void *item);
