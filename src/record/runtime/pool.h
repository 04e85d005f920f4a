/* The recorder's side of a pool: see runtime/preload/layout.h. Nothing that the target writes there is trusted. */
#pragma once

#include "record/core/source.h"
#include "record/runtime/memory.h"
#include "runtime/preload/layout.h"

/* Makes a pool, and has the command preload `library`, which finds the pool through `variable`. `purpose` starts the
 * message if it cannot, as in "the timer engine". After a failure too, runtime_memory_deinit() must follow. */
struct error *pool_init(struct runtime_memory *memory, struct recording *recording, const char *purpose,
                        const char *library, const char *variable) MUST_CHECK;

static inline struct pool *pool_of(const struct runtime_memory *memory)
{
    return (struct pool *)memory->header;
}

/* At most POOL_CHANNELS. */
uint32_t pool_used_channels(const struct pool *pool);

/* How many records found no room since the last call. */
uint64_t pool_take_dropped(struct pool *pool);

/* Adds a note on each kind of thing that the library has left out. `who` starts it, as in "The timer engine". Returns
 * whether there was any. */
bool pool_note_omissions(const struct pool *pool, struct profile *profile, const char *who);

/* Reads one channel, and gives its cells back. Start with the first two fields. */
struct pool_reader {
    struct pool *pool;
    struct pool_channel *channel;
    uint64_t position, end; /* in bytes; `end` is as far as is in sight */

    /* Private. */
    uint64_t cell_end;
    uint32_t cell, end_cell;
};

/* Brings all that is committed into sight, and frees the channel if its holder has died. False if it is damaged, and
 * some was skipped. */
bool pool_reader_refresh(struct pool_reader *reader);

/* Drops all that is in sight. */
void pool_reader_skip(struct pool_reader *reader);

void pool_reader_enter_next_cell(struct pool_reader *reader);

static inline uint64_t pool_reader_left(const struct pool_reader *reader)
{
    return reader->end - reader->position;
}

/* These take no more than is left. */
static inline uint64_t pool_reader_peek(struct pool_reader *reader)
{
    if (UNLIKELY(reader->position == reader->cell_end))
        pool_reader_enter_next_cell(reader);
    return *(const volatile uint64_t *)(pool_cell(reader->pool, reader->cell) + reader->position % POOL_CELL_SIZE);
}

static inline uint64_t pool_reader_take(struct pool_reader *reader)
{
    uint64_t word = pool_reader_peek(reader);
    reader->position += sizeof word;
    return word;
}

/* `size` is a multiple of 8. With `to` NULL, the bytes are dropped. */
void pool_reader_copy(struct pool_reader *reader, void *to, size_t size);
