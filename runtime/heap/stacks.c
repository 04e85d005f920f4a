#include "runtime/heap/stacks.h"

#include "base/u64_map.h"
#include "runtime/heap/modules.h"
#include "runtime/heap/own_memory.h"
#include "runtime/heap/side_stack.h"
#include "runtime/heap/stack_memo.h"
#include "runtime/preload/safe_read.h"
#include "runtime/preload/stack.h"
#include "runtime/timer/mappings.h"

enum {
    PAGE = 4096,
    COPY_SIZE = 64 << 10,       /* of a stack whose top is unknown, such as a fiber's */
    WALK_STACK_SIZE = 32 << 10, /* several times what a walk takes */
    LANE_SIZE = 512 << 10,
    FIRST_LANE_SIZE = 4 << 20, /* it is there from the start, for a sandbox that maps no memory */
};

struct lane_tables {
    struct own_memory memory;
    uint64_t generation;
    struct stack_memo memo;
    struct u64_map ids; /* by a hash of the frames: the id, plus 1 */
    uint32_t next_id;
    struct heap_modules modules;
    native_frame_vector frames;
    VECTOR(uint64_t) addresses;
    struct walk_dependencies dependencies;
};

struct lane_room {
    _Alignas(16) char walk_stack[WALK_STACK_SIZE];
    uint64_t copy[COPY_SIZE / sizeof(uint64_t)];
    struct lane_tables tables;
    _Alignas(16) char rest[];
};

/* A forked child keeps its parent's lanes, but for the numbers of the stacks, and for any that was in use. */
static struct heap_lane {
    uint64_t holder; /* atomic: the image of the thread that has it; or 0 */
    uint64_t image;  /* to which the recorder knows its stacks */
    int64_t time_ns; /* of its latest record */
    struct lane_room *room;
} __attribute__((aligned(64))) lanes[HEAP_LANES];

struct walk_request {
    uint64_t thread;
    struct heap_lane *lane;
    const struct heap_caller *caller;
    uint32_t id;
    bool is_numbered;
};

uint64_t stacks_generation;

static __thread void *way_out[5];

void own_memory_run_out(void)
{
    __builtin_longjmp(way_out, 1);
}

static void set_up_tables(struct heap_lane *lane)
{
    struct lane_room *room = lane->room;
    room->tables.memory.unused = room->rest;
    room->tables.memory.unused_size = (lane == lanes ? FIRST_LANE_SIZE : LANE_SIZE) - sizeof *room;
    lane->image = process_thread_known.image;
}

/* For tables that may be half changed. */
static void abandon_tables(struct heap_lane *lane)
{
    memset(&lane->room->tables, 0, sizeof lane->room->tables);
    set_up_tables(lane);
}

static void forget_stacks(struct lane_tables *tables)
{
    stack_memo_clear(&tables->memo);
    u64_map_clear(&tables->ids);
    tables->next_id = 0;
}

static __attribute__((noinline)) bool prepare_lane(struct heap_lane *lane, bool was_in_use)
{
    static _Alignas(struct lane_room) char first_room[FIRST_LANE_SIZE];
    if (!lane->room) {
        if (!(lane->room = lane == lanes ? first_room : call_map(LANE_SIZE)))
            return false;
        set_up_tables(lane);
    } else if (was_in_use) {
        abandon_tables(lane);
    } else {
        own_memory = &lane->room->tables.memory;
        forget_stacks(&lane->room->tables);
        lane->image = process_thread_known.image;
    }
    return true;
}

static void release_lane(struct heap_lane *lane)
{
    lane->time_ns = process_stamp_ns;
    __atomic_store_n(&lane->holder, 0, __ATOMIC_RELEASE);
}

/* A stack's record must be earlier than those that use it, on whichever thread. */
static inline bool try_lane(struct heap_lane *lane)
{
    uint64_t image = process_thread_known.image, holder = __atomic_load_n(&lane->holder, __ATOMIC_RELAXED);
    if (holder == image ||
        !__atomic_compare_exchange_n(&lane->holder, &holder, image, false, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED))
        return false;
    process_stamp_ns = MAX(process_stamp_ns, lane->time_ns);
    if (LIKELY(lane->image == image) || prepare_lane(lane, holder))
        return true;
    release_lane(lane);
    return false;
}

static __attribute__((noinline)) struct heap_lane *seek_lane(void)
{
    struct writer_backoff backoff = {0};
    do {
        for (struct heap_lane *lane = lanes; lane < lanes + HEAP_LANES; lane++) {
            if (try_lane(lane))
                return lane;
            if (!__atomic_load_n(&lane->room, __ATOMIC_RELAXED) && !__atomic_load_n(&lane->holder, __ATOMIC_RELAXED))
                break;
        }
    } while (writer_wait(&backoff));
    return NULL;
}

/* Frame 0 is ours, and is left out. An engine without perf events learns of libraries only when it is told. */
static bool write_stack(const struct walk_request *request, bool is_whole)
{
    struct lane_tables *tables = &request->lane->room->tables;
    mappings_report();
    tables->addresses.count = 0;
    for (size_t i = 1; i < tables->frames.count; i++)
        vector_push(&tables->addresses, tables->frames.items[i].address + (i > 1));
    uint64_t head = heap_head(is_whole ? HEAP_STACK : HEAP_TRUNCATED_STACK, (uint32_t)(request->lane - lanes),
                              (uint64_t)tables->addresses.count << HEAP_STACK_BITS | tables->next_id);
    return writer_write(request->thread, head, tables->addresses.items, tables->addresses.count);
}

static void number_stack(struct walk_request *request, bool is_whole)
{
    struct lane_tables *tables = &request->lane->room->tables;
    if (tables->next_id == 1 << HEAP_STACK_BITS)
        forget_stacks(tables);
    uint64_t hash = is_whole;
    vector_for_each (frame, &tables->frames)
        hash = hash_combine(hash, frame->address);
    struct u64_entry *known = u64_map_insert(&tables->ids, hash);
    if (!known->value && write_stack(request, is_whole))
        known->value = ++tables->next_id;
    request->id = (uint32_t)known->value - 1;
    request->is_numbered = known->value;
}

/* A walk starts here, as if the caller had just called this instead. */
static __attribute__((noinline)) void stand_in(void)
{
    __asm__ volatile("");
}

static void set_registers_at_call(struct registers *registers, const struct heap_caller *caller)
{
    const struct unwind_cpu *cpu = NATIVE_CPU;
    registers->known = 0;
    registers_set(registers, cpu->pc, (uint64_t)stand_in);
    registers_set(registers, cpu->fp, caller->fp);
    registers_set(registers, cpu->sp, caller->sp - (cpu->has_link_register ? 0 : sizeof caller->return_address));
    if (cpu->has_link_register)
        registers_set(registers, cpu->link, caller->return_address);
}

static __attribute__((noinline)) void walk(struct walk_request *request)
{
    struct lane_room *room = request->lane->room;
    struct lane_tables *tables = &room->tables;
    uint64_t generation = __atomic_load_n(&stacks_generation, __ATOMIC_RELAXED);
    if (tables->generation != generation) {
        modules_clear(&tables->modules);
        forget_stacks(tables);
        tables->generation = generation;
    }

    struct registers registers;
    set_registers_at_call(&registers, request->caller);
    uint64_t sp = registers.values[NATIVE_CPU->sp];
    bool is_own = stack_is_own(sp);
    struct stack_segment segment = {sp, (const void *)sp, stack_own.top - sp};
    if (!is_own) {
        size_t size = safe_read(room->copy, sp, 0, COPY_SIZE);
        /* Where that is forbidden, at least the page that we are on can be read. */
        segment = size ? (struct stack_segment){sp, room->copy, size}
                       : (struct stack_segment){sp, (const void *)sp, PAGE - sp % PAGE};
    }
    struct stack_copy memory = {&segment, 1};
    struct code_source code = modules_source(&tables->modules);
    struct walk_result result = walk_stack(&code, &registers, memory, &tables->frames);
    number_stack(request, result.end == WALK_ROOT);
    if (request->is_numbered && result.end == WALK_ROOT &&
        walk_dependencies_find(code.cpu, memory, &tables->frames, &tables->dependencies))
        stack_memo_add(&tables->memo, request->caller, &tables->dependencies, request->id);
}

static __attribute__((noinline)) bool try_walk(struct walk_request *request)
{
    own_memory = &request->lane->room->tables.memory;
    if (__builtin_setjmp(way_out)) {
        abandon_tables(request->lane);
        return request->is_numbered = false;
    }
    walk(request);
    return true;
}

/* Where no more memory is to be had, what the tables took is used again. */
static void walk_within_memory(void *request)
{
    for (int attempt = 0; attempt < 2; attempt++)
        if (try_walk(request))
            return;
    writer_count_drop();
}

static __attribute__((noinline)) bool find_slowly(uint64_t thread, struct heap_lane *lane,
                                                  const struct heap_caller *caller, uint32_t *id)
{
    struct walk_request request = {thread, lane, caller};
    if (!stack_own.is_divided && stack_is_own(caller->sp) && stack_is_own(caller->sp - WALK_STACK_SIZE))
        walk_within_memory(&request);
    else
        side_stack_call(walk_within_memory, &request, lane->room->walk_stack + WALK_STACK_SIZE);
    *id = request.id;
    return request.is_numbered;
}

void stacks_write_allocation(uint64_t thread, const struct heap_caller *caller, uint64_t address, uint64_t size)
{
    static __thread uint32_t favourite;
    struct heap_lane *lane = &lanes[favourite];
    if (UNLIKELY(!try_lane(lane)) && !(lane = seek_lane()))
        return;
    favourite = (uint32_t)(lane - lanes);
    struct lane_tables *tables = &lane->room->tables;
    uint32_t id;
    if ((tables->generation == __atomic_load_n(&stacks_generation, __ATOMIC_RELAXED) &&
         stack_memo_find(&tables->memo, caller, &id)) ||
        find_slowly(thread, lane, caller, &id))
        writer_write(thread, heap_head(HEAP_ALLOCATION, favourite, address),
                     &(uint64_t){MIN(size, HEAP_MAX_SIZE) << HEAP_STACK_BITS | id}, 1);
    release_lane(lane);
}
