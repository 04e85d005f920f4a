#include "support/sketch.h"

#include "render/text/folded.h"
#include "support/check.h"

static struct symbol parse_call(struct profile *profile, module_id module, struct slice text)
{
    const char *colon = slice_find_last(text, ':');
    uint64_t line = 0;
    if (colon && slice_to_u64(slice_between(colon + 1, text.data + text.size), 10, &line))
        text = slice_between(text.data, colon);
    function_id function =
        profile_intern_function(profile, (struct function){module, .name = profile_intern(profile, text)});
    return (struct symbol){0, function, line ? profile_intern_string(profile, "/src/main.c") : 0, (uint32_t)line};
}

stack_id sketch_stack(struct profile *profile, const char *text)
{
    stack_id stack = 0;
    for (struct slice rest = slice_from_string(text), frame; slice_split(&rest, ';', &frame);) {
        struct slice path = SLICE("/home/user/program");
        bool is_library = slice_find(frame, "!") && slice_split(&frame, '!', &path);
        module_id module = profile_intern_module(profile, path, SLICE(""), is_library ? MODULE_SYSTEM : MODULE_USER);
        symbol_id chain = 0;
        for (struct slice call; slice_split(&frame, '+', &call);) {
            struct symbol symbol = parse_call(profile, module, call);
            symbol.inlined_into = chain;
            chain = profile_intern_symbol(profile, symbol);
        }
        stack = profile_intern_stack(profile, stack, profile_intern_location(profile, module, 16 * chain, chain));
    }
    return stack;
}

void sketch_row(struct profile *profile, const char *metric, const char *thread, const char *stack, struct row row)
{
    uint32_t flags = METRIC_TIMED | (strcmp(metric, "wait") == 0 ? METRIC_INTERVALS : 0);
    row.thread = thread
                     ? profile_intern_thread(profile, (struct thread){.name = profile_intern_string(profile, thread)})
                     : row.thread;
    row.stack = sketch_stack(profile, stack);
    assert_ok(
        metric_append(profile_intern_metric(profile, slice_from_string(metric), SLICE(UNIT_NANOSECONDS), flags), row));
}

struct error *sketch_query_init(struct sketch_query *result, struct profile *profile, const char *options)
{
    profile_finish(profile);
    *result = (struct sketch_query){query_engine_create(profile)};
    CLEANUP(selection_deinit) struct selection selection = {0};
    for (struct slice rest = slice_from_string(options), word; slice_split(&rest, ' ', &word);) {
        AUTO_FREE char *option = memory_copy_text(word.data, word.size);
        char *value = strchr(option, '=');
        if (value)
            *value++ = '\0';
        TRY(selection_set(&selection, option, value));
    }
    return query_create(result->engine, &selection, &result->query);
}

void sketch_query_deinit(struct sketch_query *result)
{
    query_destroy_at(&result->query);
    query_engine_destroy_at(&result->engine);
}

void check_folded(struct profile *profile, const char *options, const char *expected, const char *file, int line)
{
    CLEANUP(sketch_query_deinit) struct sketch_query result;
    check_error(sketch_query_init(&result, profile, options), NULL, file, line);
    CLEANUP(buffer_deinit) struct buffer text = {0};
    folded_write(result.query, &text);
    _assert_string_equal(buffer_string(&text), expected, file, line);
}
