/* A toy interpreter runs in this process and samples itself. Its provider merges the script's frames as one for CPython
 * would: by the native frame in which each run of the interpreter's loop keeps its record. */
#include "process/frame_provider.h"

#include <sys/auxv.h>
#include <ucontext.h>
#include <unistd.h>

#include "base/buffer.h"
#include "process/tracker.h"
#include "profile/builder.h"
#include "support/check.h"

#define NATIVE static __attribute__((noinline, no_sanitize("address")))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

struct script_frame {
    const char *function;
    uint32_t line;
};

/* On the C stack. Calls within the script leave no native frame, so one record has several. */
struct loop_record {
    const struct loop_record *outer;
    const struct script_frame *frames; /* outermost first, up to one without a function */
};

static const struct loop_record *innermost;
static struct profile *profile;
static struct tracker *tracker;
static stack_id sampled_stack;

NATIVE void take_sample(void)
{
    ucontext_t context = {0};
    getcontext(&context);
    struct sample sample = {.segment_count = 1};
    registers_from_signal_context(&sample.registers, &context.uc_mcontext);
    uint64_t sp = sample.registers.values[NATIVE_CPU->sp];
    struct stack_segment stack = {sp, (const void *)sp, getauxval(AT_RANDOM) - sp};
    static char copy[1 << 20];
    assert_true(stack.size <= sizeof copy);
    for (size_t i = 0; i < stack.size; i++) /* memcpy() would be checked against the frames' red zones */
        copy[i] = ((const volatile char *)sp)[i];
    stack.data = copy;
    sample.segments = &stack;
    struct tracked_stack result = tracker_sample(tracker, (struct task_moment){getpid(), getpid(), 1}, &sample);
    assert_true(result.complete);
    sampled_stack = result.stack;
}

NATIVE void interpret(const struct script_frame *frames, void (*call)(void))
{
    struct loop_record record = {innermost, frames};
    innermost = &record;
    call();
    innermost = record.outer;
}

static uint32_t key_line = 20;

NATIVE void native_sort(void)
{
    interpret((struct script_frame[]){{"key", key_line}, {0}}, take_sample);
    NO_TAIL_CALL();
}

NATIVE void run_script(void)
{
    interpret((struct script_frame[]){{"module", 3}, {"load", 11}, {0}}, native_sort);
    NO_TAIL_CALL();
}

static location_id script_location(const char *function, uint32_t line)
{
    module_id module = profile_intern_module(profile, SLICE("[toy]"), SLICE(""), MODULE_USER);
    return logical_frame_intern(
        profile, &(struct logical_frame){module, slice_from_string(function), SLICE("etl.toy"), 1, line});
}

static void merge_script(void *head, const struct walked_sample *sample, stack_edit_vector *edits)
{
    struct stack_copy memory = sample->memory;
    assert_int_equal(sample->frames[0].sp, sample->registers->values[sample->cpu->sp]);
    const struct loop_record *first = *(const struct loop_record **)head;
    for (uint64_t record = (uint64_t)first; record;) {
        size_t index = 0;
        uint64_t address = 0, frames = 0;
        assert_true(walked_sample_find_frame(sample, record, &index));
        assert_non_null(walked_sample_frame_image(sample, index, &address));
        assert_int_equal(address + sample->frames[index].region->bias, sample->frames[index].address);
        assert_true(stack_copy_read(&memory, record + offsetof(struct loop_record, frames), &frames));
        for (const struct script_frame *frame = (const struct script_frame *)frames; frame && frame->function; frame++)
            stack_edits_insert(edits, index, script_location(frame->function, frame->line));
        stack_edits_hide(edits, index);
        assert_true(stack_copy_read(&memory, record + offsetof(struct loop_record, outer), &record));
    }
}

static void add_ends(UNUSED void *context, const struct walked_sample *sample, stack_edit_vector *edits)
{
    assert_true(sample->is_complete);
    stack_edits_insert(edits, 0, script_location("bottom", 2));
    stack_edits_insert(edits, sample->frame_count, script_location("top", 1));
}

/* The stack as "root;...;leaf", with the file and line of each logical frame. */
static char *describe(stack_id stack)
{
    tracker_finish_names(tracker);
    char *text = memory_copy_string("");
    for (; stack; stack = profile->stacks.items[stack].parent) {
        struct location location = profile->locations.items[profile->stacks.items[stack].location];
        struct symbol symbol = profile->symbols.items[location.symbol];
        struct slice name = profile_slice(profile, profile->functions.items[symbol.function].name);
        AUTO_FREE char *place =
            string_printf("@%.*s:%u", SLICE_ARGUMENTS(profile_slice(profile, symbol.file)), symbol.line);
        AUTO_FREE char *callees = text;
        text = string_printf("%.*s%s%s%s", SLICE_ARGUMENTS(name), location.address ? "" : place, *callees ? ";" : "",
                             callees);
    }
    return text;
}

static void assert_stack(stack_id stack, const char *root, const char *from_run_script)
{
    AUTO_FREE char *text = describe(stack);
    assert_true(slice_starts_with(slice_from_string(text), root));
    assert_non_null(strstr(text, "run_script"));
    assert_string_equal(strstr(text, "run_script"), from_run_script);
}

static int set_up(UNUSED void **state)
{
    profile = profile_create();
    tracker = tracker_create(profile, &(struct tracker_options){.live = true});
    assert_ok(tracker_read_process(tracker, (uint32_t)getpid(), 0));
    key_line = 20;
    return 0;
}

static int tear_down(UNUSED void **state)
{
    tracker_destroy(tracker);
    profile_destroy(profile);
    return 0;
}

#define NATIVE_STACK "run_script;interpret;native_sort;interpret;take_sample"
#define MERGED_STACK(key_line)                                                                                         \
    "run_script;module@etl.toy:3;load@etl.toy:11;native_sort;key@etl.toy:" key_line ";take_sample"

static void test_script_frames_replace_the_interpreters(UNUSED void **state)
{
    run_script();
    assert_stack(sampled_stack, "_start;", NATIVE_STACK);
    tracker_add_frame_provider(tracker, &(struct frame_provider){merge_script, &innermost});
    run_script();
    assert_stack(sampled_stack, "_start;", MERGED_STACK("20"));
}

static void test_the_same_native_frames_give_other_stacks(UNUSED void **state)
{
    const struct loop_record *nothing = NULL;
    struct frame_provider provider = {merge_script, &innermost};
    tracker_add_frame_provider(tracker, &provider);
    tracker_add_frame_provider(tracker, &(struct frame_provider){merge_script, &nothing});
    stack_id stacks[3];
    for (volatile size_t i = 0; i < ARRAY_COUNT(stacks); i++) {
        key_line = 20 + i % 2;
        run_script();
        stacks[i] = sampled_stack;
    }
    assert_stack(stacks[0], "_start;", MERGED_STACK("20"));
    assert_stack(stacks[1], "_start;", MERGED_STACK("21"));
    assert_int_equal(stacks[2], stacks[0]);
}

static void test_providers_combine(UNUSED void **state)
{
    tracker_add_frame_provider(tracker, &(struct frame_provider){add_ends});
    tracker_add_frame_provider(tracker, &(struct frame_provider){merge_script, &innermost});
    run_script();
    assert_stack(sampled_stack, "top@etl.toy:1;_start;", MERGED_STACK("20") ";bottom@etl.toy:2");
}

/* The walk crosses to a higher stack, and then to one that lies between the two. */
static void test_frames_on_several_stacks(UNUSED void **state)
{
    const struct native_frame frames[] = {{.sp = 100}, {.sp = 120}, {.sp = 900}, {.sp = 500}, {.sp = 540}};
    struct walked_sample sample = {.frames = frames, .frame_count = ARRAY_COUNT(frames)};
    size_t index;
    assert_true(walked_sample_find_frame(&sample, 100, &index) && index == 0);
    assert_true(walked_sample_find_frame(&sample, 120, &index) && index == 1);
    assert_true(walked_sample_find_frame(&sample, 539, &index) && index == 3);
    assert_false(walked_sample_find_frame(&sample, 99, &index));
    assert_false(walked_sample_find_frame(&sample, 900, &index));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(test_script_frames_replace_the_interpreters, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_the_same_native_frames_give_other_stacks, set_up, tear_down),
        cmocka_unit_test_setup_teardown(test_providers_combine, set_up, tear_down),
        cmocka_unit_test(test_frames_on_several_stacks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
