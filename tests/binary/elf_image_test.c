#include "binary/elf/elf_image.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "support/check.h"
#include "support/scratch.h"

enum { MEGABYTE = 1 << 20 };

/* A copy of this program, with zeros after it up to `size`. Returns a descriptor to write it with. */
static int open_copy(const char *folder, off_t size, struct elf_image **image)
{
    CLEANUP(buffer_deinit) struct buffer program = {0};
    assert_ok(file_read("/proc/self/exe", (size_t)size, &program));
    scratch_write(folder, "/copy", buffer_slice(&program));
    AUTO_FREE char *path = string_printf("%s/copy", folder);
    int fd = open(path, O_RDWR | O_CLOEXEC);
    assert_int_equal(ftruncate(fd, size), 0);
    assert_ok(elf_image_open_fd(fd, path, image));
    return fd;
}

static size_t resident_file_bytes(void)
{
    int64_t pages[3];
    CLEANUP(buffer_deinit) struct buffer text = {0};
    assert_ok(file_read("/proc/self/statm", 256, &text));
    char *rest = (char *)buffer_string(&text);
    for (size_t i = 0; i < ARRAY_COUNT(pages); i++)
        pages[i] = strtoll(rest, &rest, 10);
    return (size_t)(pages[2] * getpagesize());
}

static void roaming_a_large_file_leaves_little_of_it_resident(void **state)
{
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    CLEANUP(fd_close) UNUSED int fd = open_copy(*state, (off_t)100 * MEGABYTE, &image);
    struct slice bytes = elf_image_facts(image)->bytes;
    size_t before = resident_file_bytes();
    for (size_t at = 0; at < bytes.size; at += 4096) {
        (void)*(const volatile char *)&bytes.data[at];
        if (at % MEGABYTE == 0) {
            elf_image_limit_pages(image);
            assert_in_range(resident_file_bytes(), 1, before + (size_t)48 * MEGABYTE);
        }
    }
    assert_false(elf_image_changed(image));
    assert_memory_equal(bytes.data, "\177ELF", 4);
}

static void another_header_or_build_id_is_a_change(void **state)
{
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    CLEANUP(fd_close) int fd = open_copy(*state, (off_t)100 * MEGABYTE, &image);
    const struct elf_section *note = elf_image_find_section(image, ".note.gnu.build-id");
    const uint64_t offsets[] = {24, note ? note->offset + note->size - 1 : 32};
    for (size_t i = 0; i < ARRAY_COUNT(offsets); i++) {
        char original = elf_image_facts(image)->bytes.data[offsets[i]], other = (char)~original;
        assert_int_equal(pwrite(fd, &other, 1, (off_t)offsets[i]), 1);
        assert_true(elf_image_changed(image));
        assert_int_equal(pwrite(fd, &original, 1, (off_t)offsets[i]), 1);
        assert_false(elf_image_changed(image));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(roaming_a_large_file_leaves_little_of_it_resident),
        scratch_test(another_header_or_build_id_is_a_change),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
