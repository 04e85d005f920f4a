#include "runtime/heap/stack_memo.h"

void stack_memo_clear(struct stack_memo *memo)
{
    for (size_t set = 0; set < ARRAY_COUNT(memo->sets); set++) {
        for (size_t way = 0; way < MEMO_WAYS && memo->sets[set][way]; way++) {
            memory_free(memo->sets[set][way]);
            memo->sets[set][way] = NULL;
        }
    }
}

static struct memo_entry **set_of(struct stack_memo *memo, const struct heap_caller *caller)
{
    uint64_t key = caller->return_address ^ caller->sp << 16;
    return memo->sets[key * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MEMO_SET_BITS)];
}

static void put_first(struct memo_entry **set, size_t way, struct memo_entry *entry)
{
    if (way)
        memmove(set + 1, set, way * sizeof(struct memo_entry *));
    set[0] = entry;
}

void stack_memo_add(struct stack_memo *memo, const struct heap_caller *caller,
                    const struct walk_dependencies *dependencies, uint32_t id)
{
    size_t count = dependencies->words.count;
    if (count > MEMO_MAX_WORDS)
        return;
    struct memo_entry **set = set_of(memo, caller);
    struct memo_entry *entry = memory_resize(set[MEMO_WAYS - 1], 1, sizeof *entry + count * sizeof *entry->words);
    *entry = (struct memo_entry){*caller, id, (uint16_t)count, dependencies->needs_frame_pointer};
    memcpy(entry->words, dependencies->words.items, count * sizeof *entry->words);
    put_first(set, MEMO_WAYS - 1, entry);
}

static bool holds(const struct memo_entry *entry, const struct heap_caller *caller)
{
    if (entry->caller.return_address != caller->return_address || entry->caller.sp != caller->sp ||
        (entry->needs_frame_pointer && entry->caller.fp != caller->fp))
        return false;
    for (size_t i = 0; i < entry->count; i++)
        if (*(const uint64_t *)entry->words[i].address != entry->words[i].value)
            return false;
    return true;
}

bool stack_memo_find(struct stack_memo *memo, const struct heap_caller *caller, uint32_t *id)
{
    struct memo_entry **set = set_of(memo, caller);
    for (size_t way = 0; way < MEMO_WAYS && set[way]; way++) {
        if (holds(set[way], caller)) {
            *id = set[way]->id;
            put_first(set, way, set[way]);
            return true;
        }
    }
    return false;
}
