#include "binary/symbols/symbolizer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "support/check.h"
#include "support/scratch.h"

/* Runs a shell script in the folder, where `places` is the test program. */
static struct elf_image *build_places(const char *folder, const char *script)
{
    AUTO_FREE char *command =
        string_printf("cd '%s' && g++ -O2 -g '" TESTS_FOLDER "'/binary/programs/*.cpp -o places && %s", folder, script);
    assert_int_equal(system(command), 0);
    AUTO_FREE char *path = string_printf("%s/places", folder);
    CLEANUP(fd_close) int fd = open(path, O_RDONLY);
    struct elf_image *image;
    assert_ok(elf_image_open_fd(fd, "/app/places", &image));
    return image;
}

static struct address_range find_one(struct symbolizer *symbolizer, const char *name)
{
    CLEANUP(vector_deinit) address_range_vector found = {0};
    symbolizer_find_functions(symbolizer, name, &found);
    assert_int_equal(found.count, 1);
    return found.items[0];
}

static void a_deleted_binary_gives_functions_by_name_and_their_pieces(void **state)
{
    CLEANUP(elf_image_release_at) struct elf_image *image = build_places(*state, "true");
    AUTO_FREE char *path = string_printf("%s/places", (char *)*state);
    assert_int_equal(unlink(path), 0);
    CLEANUP(symbolizer_destroy_at) struct symbolizer *symbolizer = symbolizer_create(image, NULL, OWN_ROOT);
    assert_int_equal(find_one(symbolizer, "shapes::outer<7>").start,
                     find_one(symbolizer, "_ZN6shapes5outerILi7EEEll").start);

    /* The cold part comes first in the file. From either piece, both are found. */
    struct address_range hot = find_one(symbolizer, "with_cold_part");
    CLEANUP(vector_deinit) address_range_vector pieces = {0};
    symbolizer_function_ranges(symbolizer, hot.start, &pieces);
    assert_int_equal(pieces.count, 2);
    symbolizer_function_ranges(symbolizer, pieces.items[0].start, &pieces);
    assert_int_equal(pieces.count, 4);
    assert_memory_equal(&pieces.items[3], &hot, sizeof hot);

    pieces.count = 0;
    symbolizer_find_functions(symbolizer, "twin", &pieces);
    assert_int_equal(pieces.count, 2);
    symbolizer_function_ranges(symbolizer, pieces.items[0].start, &pieces);
    assert_int_equal(pieces.count, 3);
}

static void an_overwritten_binary_gives_no_names_and_no_crash(void **state)
{
    CLEANUP(elf_image_release_at) struct elf_image *image = build_places(*state, "true");
    CLEANUP(symbolizer_destroy_at) struct symbolizer *symbolizer = symbolizer_create(image, NULL, OWN_ROOT);
    uint64_t address = find_one(symbolizer, "main").start;
    const struct named_frame *earlier = symbolizer_resolve(symbolizer, address);

    scratch_write(*state, "/places", SLICE(""));
    struct slice bytes = elf_image_facts(image)->bytes;
    assert_int_equal(bytes.data[bytes.size / 2], 0);
    assert_null(symbolizer_resolve(symbolizer, address + 1)->function->name);
    assert_error(symbolizer_take_problem(symbolizer), "/app/places was overwritten while in use");
    assert_string_equal(named_frame_outermost(earlier)->function->name, "main");
}

static void debug_files_are_found_below_another_root(void **state)
{
    /* The link is absolute, so it resolves only within that root. */
    CLEANUP(elf_image_release_at)
    struct elf_image *image = build_places(
        *state,
        "mkdir store && ln -s /store app && objcopy --only-keep-debug places store/places.debug && strip places");
    CLEANUP(symbolizer_destroy_at) struct symbolizer *outside = symbolizer_create(image, NULL, OWN_ROOT);
    assert_null(symbolizer_sources(outside).dwarf_path);

    CLEANUP(fd_close) int root = open(*state, O_PATH);
    CLEANUP(symbolizer_destroy_at) struct symbolizer *inside = symbolizer_create(image, NULL, root);
    assert_string_equal(symbolizer_sources(inside).dwarf_path, "/app/places.debug");
    assert_non_null(symbolizer_resolve(inside, find_one(inside, "main").start)->file);

    assert_int_equal(mkfifoat(root, "pipe", 0600), 0);
    assert_int_equal(open_regular_file(root, "/pipe"), -1);
    assert_int_equal(open_regular_file(root, "/../../../../../etc/passwd"), -1);
}

static void the_vdso_has_its_symbols(UNUSED void **state)
{
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    assert_ok(elf_image_open_vdso(&image));
    CLEANUP(symbolizer_destroy_at) struct symbolizer *symbolizer = symbolizer_create(image, NULL, OWN_ROOT);
    assert_true(symbolizer_sources(symbolizer).function_count > 0);
    assert_true(elf_image_unwind_tables(image).eh_frame.size > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(an_overwritten_binary_gives_no_names_and_no_crash), /* first: cmocka resets SIGBUS after each */
        scratch_test(a_deleted_binary_gives_functions_by_name_and_their_pieces),
        scratch_test(debug_files_are_found_below_another_root),
        cmocka_unit_test(the_vdso_has_its_symbols),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
