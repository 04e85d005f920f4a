#include "query/timeline/threads.h"

#include "query/numeric/arrays.h"

/* The name with a star for each number. */
static void append_pool_name(struct buffer *out, const char *name)
{
    while (*name) {
        size_t digits = strspn(name, "0123456789");
        buffer_append_char(out, digits ? '*' : *name);
        name += MAX(digits, 1);
    }
}

static int compare_costs(const void *left, const void *right)
{
    const struct thread_cost *a = left, *b = right;
    return COMPARE(b->total, a->total) ?: strcmp(a->name, b->name) ?: COMPARE(a->thread, b->thread);
}

static void add_to_group(struct thread_cost *group, const struct thread_cost *thread)
{
    group->total += thread->total;
    group->samples += thread->samples;
    group->thread_count++;
}

static void find_pools(struct thread_table *table)
{
    CLEANUP(string_table_deinit) struct string_table patterns;
    string_table_init(&patterns);
    CLEANUP(buffer_deinit) struct buffer pattern = {0};
    vector_for_each (thread, &table->threads) {
        /* The prefix keeps every pattern apart from string 0, and a name that is only a number apart from others. */
        pattern.size = 0;
        buffer_append_char(&pattern, ' ');
        append_pool_name(&pattern, thread->name);
        if (slice_is(buffer_slice(&pattern), " *"))
            buffer_append_string(&pattern, thread->name);
        thread->group = string_table_intern(&patterns, buffer_slice(&pattern)) - 1;
        if (thread->group == table->pools.count)
            vector_push(&table->pools,
                        (struct thread_cost){.thread = thread->thread, .name = thread->name, .group = thread->group});
        struct thread_cost *pool = &table->pools.items[thread->group];
        add_to_group(pool, thread);
        if (strcmp(pool->name, thread->name) != 0 && strcmp(pool->name, buffer_string(&pattern) + 1) != 0)
            pool->name = arena_copy(&table->names, slice_skip(buffer_slice(&pattern), 1));
    }

    vector_sort(&table->pools, compare_costs);
    AUTO_FREE uint32_t *places = memory_new_array(uint32_t, table->pools.count);
    for (uint32_t i = 0; i < table->pools.count; i++) {
        places[table->pools.items[i].group] = i;
        table->pools.items[i].group = i;
    }
    vector_for_each (thread, &table->threads)
        thread->group = places[thread->group];
}

/* A process is its pid, its name and its labels: ranks on several hosts may share a pid, and exec changes the name. */
static void find_processes(const struct profile *profile, struct thread_table *table)
{
    CLEANUP(u64_map_deinit) struct u64_map places = {0};
    vector_for_each (cost, &table->threads) {
        const struct thread *thread = &profile->threads.items[cost->thread];
        string_id name = thread->process_name || thread->pid ? thread->process_name : thread->name;
        uint64_t key = hash_combine(hash_u64(pack_ids(thread->pid, name)), thread->labels);
        struct thread_cost *process = vector_intern(&table->processes, &places, key,
                                                    {.thread = cost->thread, .name = profile_text(profile, name)});
        add_to_group(process, cost);
        if (!name && (!process->name[0] || thread->pid == thread->tid))
            process->name = cost->name;
    }
    vector_sort(&table->processes, compare_costs);
}

void query_thread_costs(const struct query *query, struct thread_table *table)
{
    const struct profile *profile = query->profile;
    const struct weight *weights = query_thread_weights(query);
    *table = (struct thread_table){0};
    for (thread_id id = 0; id < profile->threads.count; id++)
        if (!weight_is_zero(weights[id]))
            vector_push(&table->threads, (struct thread_cost){weights[id].value, weights[id].samples, id, 1,
                                                              profile_text(profile, profile->threads.items[id].name)});
    find_pools(table);
    table->pool_of_thread = memory_new_array(uint32_t, profile->threads.count);
    vector_for_each (thread, &table->threads)
        table->pool_of_thread[thread->thread] = thread->group + 1;
    find_processes(profile, table);
    vector_sort(&table->threads, compare_costs);
}

void thread_table_deinit(struct thread_table *table)
{
    vector_deinit(&table->threads);
    vector_deinit(&table->pools);
    vector_deinit(&table->processes);
    memory_free(table->pool_of_thread);
    arena_deinit(&table->names);
}
