/* Brings the timer's records from its pool to the recording thread: see runtime/timer/layout.h. */
#pragma once

#include "process/events.h"
#include "record/runtime/pool.h"
#include "runtime/timer/layout.h"

struct timer_records;

/* Takes a copy of one record, on the recording thread. `payload` is aligned to 8, and its size is yet to be checked. A
 * thread that vanishes gets a TIMER_THREAD_END with no name and no time. */
typedef void timer_record_handler(void *context, uint32_t type, struct task_moment at, struct slice payload);

/* Adds its feeds to the collector. `memory` holds the pool, and must outlast it. */
struct timer_records *timer_records_create(const struct runtime_memory *memory, struct collector *collector,
                                           timer_record_handler *handler, void *context);
void timer_records_destroy(struct timer_records *records);

/* How many records were dropped, or found damaged, since the last call. */
uint64_t timer_records_take_lost(struct timer_records *records);
