#include "binary/symbols/kernel_symbols.h"

#include "base/buffer.h"
#include "support/check.h"
#include "support/scratch.h"

static struct kernel_symbols *open_list(const char *folder, struct slice text)
{
    scratch_write(folder, "/kallsyms", text);
    AUTO_FREE char *path = string_printf("%s/kallsyms", folder);
    return kernel_symbols_create(path);
}

static const struct named_function *function_at(struct kernel_symbols *symbols, uint64_t address)
{
    return kernel_symbols_resolve(symbols, address)->function;
}

static void names_the_kernel_and_its_modules(void **state)
{
    struct kernel_symbols *symbols = open_list(*state, SLICE("0000000000000000 A fixed_percpu_data\n"
                                                             "ffffffff81000000 T startup_64\n"
                                                             "ffffffff81000000 T _stext\n"
                                                             "ffffffff81000100 t vfs_read.isra.0.cold\n"
                                                             "ffffffff81000200 T __x64_sys_getpid\n"
                                                             "ffffffff81000200 t __do_sys_getpid\n"
                                                             "ffffffff81000300 T _etext\n"
                                                             "ffffffff81000400 D jiffies\n"
                                                             "ffffffffc0002000 t ext4_write\t[ext4]\n"
                                                             "ffffffffc0001000 t ext4_read\t[ext4]\n"));
    assert_string_equal(function_at(symbols, 0xffffffff810000ff)->name, "startup_64");
    assert_string_equal(function_at(symbols, 0xffffffff81000100)->name, "vfs_read");
    assert_null(function_at(symbols, 0xffffffff81000100)->module);
    assert_string_equal(function_at(symbols, 0xffffffff81000210)->name, "__x64_sys_getpid");
    assert_string_equal(function_at(symbols, 0xffffffffc0001010)->name, "ext4_read");
    assert_string_equal(function_at(symbols, 0xffffffffc0002010)->module, "[ext4]");

    const uint64_t uncovered[] = {0x10, 0xffffffff81000310, 0xffffffff81000410, 0xffffffffd0000000};
    for (size_t i = 0; i < ARRAY_COUNT(uncovered); i++)
        assert_string_equal(function_at(symbols, uncovered[i])->name, "[kernel]");
    assert_ok(kernel_symbols_take_problem(symbols));
    kernel_symbols_destroy(symbols);
}

static void reads_only_as_far_as_it_must(void **state)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    for (unsigned i = 0; i < 20000; i++)
        buffer_printf(&text, "ffffffff81%05x0 t early_%u\n", i, i);
    struct kernel_symbols *symbols = open_list(*state, buffer_slice(&text));
    assert_string_equal(function_at(symbols, 0xffffffff81000051)->name, "early_5");

    /* A reader that had reached the end would have closed the file. */
    scratch_append(*state, "/kallsyms", SLICE("ffffffff82000000 t late\n"));
    assert_string_equal(function_at(symbols, 0xffffffff82000001)->name, "late");
    assert_string_equal(function_at(symbols, 0xffffffff81000000 + 16 * UINT64_C(19999))->name, "early_19999");
    kernel_symbols_destroy(symbols);
}

static void says_why_there_are_no_names(void **state)
{
    struct kernel_symbols *symbols = open_list(*state, SLICE("0000000000000000 T startup_64\n"));
    assert_string_equal(function_at(symbols, 0xffffffff81000000)->name, "[kernel]");
    assert_error(kernel_symbols_take_problem(symbols), "hides their addresses");
    assert_ok(kernel_symbols_take_problem(symbols));
    kernel_symbols_destroy(symbols);

    symbols = kernel_symbols_create("/no/such/list");
    assert_string_equal(function_at(symbols, 0xffffffff81000000)->name, "[kernel]");
    assert_error(kernel_symbols_take_problem(symbols), "cannot read /no/such/list");
    kernel_symbols_destroy(symbols);
}

static bool find_by_address(UNUSED void *context, uint64_t address, struct slice *text)
{
    const struct slice texts[] = {SLICE("vfs_read.cold"), SLICE("ext4_read [ext4]"), SLICE("0x2")};
    if (address < ARRAY_COUNT(texts))
        *text = texts[address];
    return address < ARRAY_COUNT(texts);
}

static void a_lookup_comes_first_unless_addresses_are_hidden(void **state)
{
    struct kernel_symbols *symbols = open_list(*state, SLICE("ffffffff81000000 T listed\n"));
    kernel_symbols_use_lookup(symbols, (struct kernel_lookup){find_by_address});
    assert_string_equal(function_at(symbols, 0)->name, "vfs_read");
    assert_null(function_at(symbols, 0)->module);
    assert_string_equal(function_at(symbols, 1)->name, "ext4_read");
    assert_string_equal(function_at(symbols, 1)->module, "[ext4]");
    assert_string_equal(function_at(symbols, 2)->name, "[kernel]");
    assert_string_equal(function_at(symbols, 0xffffffff81000010)->name, "listed");
    kernel_symbols_destroy(symbols);

    symbols = open_list(*state, SLICE("0000000000000000 T listed\n"));
    kernel_symbols_use_lookup(symbols, (struct kernel_lookup){find_by_address});
    assert_string_equal(function_at(symbols, 0)->name, "[kernel]");
    assert_error(kernel_symbols_take_problem(symbols), "hides their addresses");
    kernel_symbols_destroy(symbols);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(names_the_kernel_and_its_modules),
        scratch_test(reads_only_as_far_as_it_must),
        scratch_test(says_why_there_are_no_names),
        scratch_test(a_lookup_comes_first_unless_addresses_are_hidden),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
