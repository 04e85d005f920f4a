#include "record/runtime/pool.h"

#include "base/buffer.h"
#include "profile/builder.h"
#include "record/runtime/preload.h"

struct error *pool_init(struct runtime_memory *memory, struct recording *recording, const char *purpose,
                        const char *library, const char *variable)
{
    TRY(preload_check(recording, purpose));
    TRY(runtime_memory_init(memory, POOL_VERSION, POOL_SIZE, POOL_SIZE));
    pool_of(memory)->used_channels = 1; /* each thread tries the first without seeking it */
    TRY(preload_library(&recording->launch, library, &memory->library_fd));
    runtime_memory_hand_over(memory, &recording->launch, variable);
    runtime_memory_set_paused(memory, recording->paused);
    return NULL;
}

uint32_t pool_used_channels(const struct pool *pool)
{
    uint32_t used = __atomic_load_n(&pool->used_channels, __ATOMIC_ACQUIRE);
    return MIN(used, POOL_CHANNELS);
}

uint64_t pool_take_dropped(struct pool *pool)
{
    return __atomic_exchange_n(&pool->dropped, 0, __ATOMIC_RELAXED);
}

bool pool_note_omissions(const struct pool *pool, struct profile *profile, const char *who)
{
    static const char *const other_engine = "The other engines run nothing in the program: sear doctor";
    static const struct {
        const char *text, *advice;
    } notes[OMISSION_COUNT] = {
        [OMITTED_NAMESPACE] = {"processes in another pid namespace, or without /proc"},
        [OMITTED_SANDBOX] = {"what would take a system call that the program's seccomp filter forbids"},
        [OMITTED_PROGRAM] =
            {"programs that cannot load its library: static, setuid or 32-bit ones, those of a glibc before 2.17, "
             "or those that cannot reach it"},
        [OMITTED_RESOURCES] = {"threads for which there was no timer or memory", "Raise `ulimit -i` and `ulimit -v`."},
        [OMITTED_SIGNAL_STACK] = {"threads while their signal stack was too small for a signal", other_engine},
        [OMITTED_SIGNAL] = {"threads while they kept its signal, SIGRTMAX-3, pending", other_engine},
        [OMITTED_DEBUGGED] = {"programs under a debugger, which would stop them at each signal", other_engine},
        [OMITTED_IO_URING] = {"threads that use io_uring, whose waits its signal would cut short", other_engine},
    };
    uint32_t omissions = __atomic_load_n(&pool->omissions, __ATOMIC_RELAXED) % (1U << OMISSION_COUNT);
    for (enum omission omission = 0; omission < OMISSION_COUNT; omission++) {
        if (!(omissions >> omission & 1))
            continue;
        AUTO_FREE char *text = string_printf("%s left out %s.", who, notes[omission].text);
        profile_add_note(profile, NOTE_WARNING, text, notes[omission].advice);
    }
    return omissions;
}

void pool_reader_enter_next_cell(struct pool_reader *reader)
{
    uint32_t next = __atomic_load_n(pool_link(reader->pool, reader->channel, reader->cell), __ATOMIC_RELAXED);
    if (reader->cell)
        pool_free_cell(reader->pool, reader->cell);
    reader->cell = next % POOL_CELLS;
    reader->cell_end += POOL_CELL_SIZE;
}

void pool_reader_copy(struct pool_reader *reader, void *to, size_t size)
{
    for (size_t done = 0, count; done < size; done += count, reader->position += count) {
        if (reader->position == reader->cell_end)
            pool_reader_enter_next_cell(reader);
        count = MIN(size - done, reader->cell_end - reader->position);
        if (to)
            memcpy((char *)to + done, pool_cell(reader->pool, reader->cell) + reader->position % POOL_CELL_SIZE, count);
    }
}

static void jump_to_end(struct pool_reader *reader)
{
    reader->position = reader->end;
    reader->cell = reader->end_cell;
    reader->cell_end = (reader->end + POOL_CELL_SIZE - 1) / POOL_CELL_SIZE * POOL_CELL_SIZE;
}

void pool_reader_skip(struct pool_reader *reader)
{
    pool_reader_copy(reader, NULL, pool_reader_left(reader));
    jump_to_end(reader);
}

/* A holder that is found gone cannot change the channel any more; but it may have let go of it first. */
static void free_if_orphaned(const struct pool_reader *reader)
{
    uint64_t holder = __atomic_load_n(&reader->channel->holder, __ATOMIC_ACQUIRE);
    if (holder && runtime_thread_has_vanished(holder) &&
        holder == __atomic_load_n(&reader->channel->holder, __ATOMIC_ACQUIRE))
        pool_abandon_channel(reader->pool, reader->channel);
}

bool pool_reader_refresh(struct pool_reader *reader)
{
    free_if_orphaned(reader);
    uint64_t committed = __atomic_load_n(&reader->channel->committed, __ATOMIC_ACQUIRE);
    uint64_t end = (committed >> POOL_CELL_BITS) / sizeof end * sizeof end;
    bool is_sound = end >= reader->end && end - reader->position <= POOL_SIZE;
    reader->end = end;
    reader->end_cell = pool_committed_cell(committed);
    if (!is_sound)
        jump_to_end(reader);
    return is_sound;
}
