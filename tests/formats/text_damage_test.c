/* The text fixtures, cut at every byte and mutated. Whatever is read must be a sound profile. */
#include <glob.h>

#include "base/file.h"
#include "support/check.h"
#include "tools/collapse/sources.h"

enum { MUTATIONS = 300 };

static void check_sound(const struct profile *profile)
{
    vector_for_each (metric, &profile->metrics) {
        int64_t total = 0;
        for (size_t row = 0; row < (*metric)->row_count; row++) {
            assert_true((*metric)->stacks[row] < profile->stacks.count);
            assert_true((*metric)->threads[row] < profile->threads.count);
            total += (*metric)->values[row];
        }
        assert_int_equal(total, (*metric)->total);
    }
}

static void collapse_damaged(struct slice text, struct load_warnings *warnings)
{
    CLEANUP(input_destroy_at) struct input *input = input_from_memory("damaged", text);
    CLEANUP(import_deinit) struct import import;
    struct load_options load = {0};
    import_init(&import, input, &load, warnings);
    CLEANUP(stack_counts_deinit) struct stack_counts counts;
    stack_counts_init(&counts);
    struct collapse_options options = {
        .tid = true, .kernel = true, .jit = true, .addresses = true, .source_lines = true};
    struct collapse collapse = {&options, &counts};
    error_destroy(collapse_script(&collapse, &import));
    memory_free(collapse.first_event);
}

static void read_damaged(struct slice damaged, const char *format)
{
    /* With no byte to spare, so that a sanitizer sees any read past the end. */
    AUTO_FREE char *copy = memory_alloc(MAX(damaged.size, 1));
    struct slice text = {memcpy(copy, damaged.data, damaged.size), damaged.size};
    CLEANUP(input_destroy_at) struct input *input = input_from_memory("damaged", text);
    CLEANUP(load_warnings_deinit) struct load_warnings warnings = {0};
    CLEANUP(profile_destroy_at) struct profile *profile = NULL;
    struct error *error = profile_load_input(input, &(struct load_options){format}, &warnings, &profile);
    if (error)
        assert_error(error, "damaged: ");
    else
        check_sound(profile);
    if (format && strcmp(format, "perf-script") == 0)
        collapse_damaged(text, &warnings);
}

static void mutate(struct slice text, uint64_t *seed, struct buffer *out)
{
    static const char *const pieces[] = {" ", "\t",      "\n", "\r", "(", ")",   "[",  "]",
                                         ":", ";",       ",",  "\"", "|", "|- ", "->", "+",
                                         "-", "/",       "#",  "@",  "`", "!",   "0x", "9999999999999999999",
                                         ".", "\xc2\xa0"};
    out->size = 0;
    for (uint64_t edits = 1 + random_next(seed) % 6; edits && text.size; edits--) {
        size_t kept = random_next(seed) % text.size / edits;
        buffer_append_slice(out, slice_take(text, kept));
        text = slice_skip(text, kept);
        uint64_t choice = random_next(seed);
        if (choice % 3 == 0)
            buffer_append_string(out, pieces[choice / 3 % ARRAY_COUNT(pieces)]);
        else if (choice % 3 == 1)
            buffer_append_char(out, (char)(choice >> 8));
        text = slice_skip(text, random_next(seed) % (choice % 3 == 2 ? 40 : 2));
    }
    buffer_append_slice(out, text);
}

static void damage_never_crashes(UNUSED void **state)
{
    CLEANUP(globfree) glob_t found;
    assert_int_equal(glob(TESTS_FOLDER "/formats/text/*/*.[tc][xs][tv]", 0, NULL, &found), 0);
    uint64_t seed = 1;
    for (char **path = found.gl_pathv; *path; path++) {
        CLEANUP(buffer_deinit) struct buffer text = {0}, damaged = {0};
        assert_ok(file_read(*path, 1 << 20, &text));
        struct slice folder = slice_basename(slice_between(*path, strrchr(*path, '/')));
        AUTO_FREE char *format = memory_copy_text(folder.data, folder.size);
        for (size_t size = 0; size < text.size; size++)
            read_damaged(slice_take(buffer_slice(&text), size), format);
        for (int round = 0; round < MUTATIONS; round++) {
            mutate(buffer_slice(&text), &seed, &damaged);
            read_damaged(buffer_slice(&damaged), round % 2 ? format : NULL);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(damage_never_crashes)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
