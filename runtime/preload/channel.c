#include "runtime/preload/channel.h"

#include <string.h>

uint32_t channel_seek(const struct pool_view *view, uint64_t thread)
{
    struct pool *pool = view->pool;
    uint32_t index = 0;
    while (index < POOL_CHANNELS &&
           (__atomic_load_n(&pool->channels[index].holder, __ATOMIC_RELAXED) || !channel_try(view, index, thread)))
        index++;
    if (index < POOL_CHANNELS)
        runtime_note_used(&pool->used_channels, index);
    return index;
}

/* The lowest that is free, so that most of the pool's pages are never touched; or 0. */
static uint32_t find_cell(struct pool *pool, uint32_t limit)
{
    for (uint32_t index = POOL_FIRST_CELL / 64; index < limit / 64; index++) {
        uint64_t *word = &pool->taken_cells[index];
        for (uint64_t taken = __atomic_load_n(word, __ATOMIC_RELAXED); ~taken;) {
            uint64_t bit = ~taken & (taken + 1);
            if (!((taken = __atomic_fetch_or(word, bit, __ATOMIC_ACQUIRE)) & bit))
                return index * 64 + (uint32_t)__builtin_ctzll(bit);
        }
    }
    return 0;
}

bool channel_take_cell(struct channel_writer *writer)
{
    uint32_t cell = writer->has_failed ? 0 : find_cell(writer->pool, writer->cell_limit);
    if (!cell) {
        writer->has_failed = true;
        return false;
    }
    __atomic_store_n(&writer->pool->next_cells[cell], 0, __ATOMIC_RELAXED);
    __atomic_store_n(pool_link(writer->pool, writer->channel, writer->cell), cell, __ATOMIC_RELEASE);
    writer->cell = cell;
    writer->end += POOL_CELL_SIZE;
    return true;
}

size_t channel_copy(void *to, uint64_t source, size_t offset, size_t size)
{
    memcpy(to, (const char *)source + offset, size);
    return size;
}

/* A commit names the cell that holds its last byte, so none may be left empty. */
static void return_if_empty(struct channel_writer *writer, uint32_t earlier_cell)
{
    if (writer->end - writer->position != POOL_CELL_SIZE)
        return;
    __atomic_store_n(pool_link(writer->pool, writer->channel, earlier_cell), 0, __ATOMIC_RELAXED);
    pool_free_cell(writer->pool, writer->cell);
    writer->cell = earlier_cell;
    writer->end = writer->position;
}

size_t channel_add_from(struct channel_writer *writer, channel_source *read, uint64_t source, size_t size)
{
    size_t total = 0;
    for (size_t count = 1; count && total < size; total += count) {
        uint32_t earlier_cell = writer->cell;
        if (writer->position == writer->end && !channel_take_cell(writer))
            break;
        size_t room = writer->end - writer->position;
        count = read(channel_place(writer), source, total, room < size - total ? room : size - total);
        writer->position += count;
        return_if_empty(writer, earlier_cell);
    }
    writer->position += -total % sizeof(uint64_t);
    return total;
}
