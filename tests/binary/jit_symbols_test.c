#include "binary/jit/jit_symbols.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "support/check.h"
#include "support/scratch.h"

#define MAP "/tmp/perf-7.map"
#define DUMP "/jit-7.dump"

static const char *name_at(struct jit_symbols *symbols, uint64_t address, int64_t time_ns)
{
    const struct named_frame *frame = jit_symbols_resolve(symbols, address, time_ns);
    return frame ? frame->function->name : "none";
}

static void a_map_appears_grows_and_reuses_addresses(void **state)
{
    CLEANUP(fd_close) int root = open(*state, O_PATH);
    struct jit_symbols *symbols = jit_symbols_create(root, 7, getuid());
    assert_ok(jit_symbols_refresh(symbols, 100));
    assert_string_equal(name_at(symbols, 0x1000, 50), "none");

    scratch_append(*state, MAP, SLICE("1000 20 JS:~run a.js:1\nnot a line\n0x3ff0 0x8000 _Z4widev\n1000 10 JS:*ru"));
    assert_ok(jit_symbols_refresh(symbols, 200));
    assert_string_equal(name_at(symbols, 0x1000, 150), "JS:~run a.js:1");
    assert_string_equal(name_at(symbols, 0x1020, 150), "none");
    assert_string_equal(name_at(symbols, 0xbfef, 150), "wide");

    scratch_append(*state, MAP, SLICE("n a.js:1\n"));
    assert_ok(jit_symbols_refresh(symbols, 300));
    assert_string_equal(name_at(symbols, 0x1000, 150), "JS:~run a.js:1");
    assert_string_equal(name_at(symbols, 0x1000, 250), "JS:*run a.js:1");

    scratch_write(*state, MAP, SLICE("1000 10 anew\n"));
    assert_ok(jit_symbols_refresh(symbols, 400));
    assert_string_equal(name_at(symbols, 0x1000, 350), "anew");
    jit_symbols_destroy(symbols);
}

static void a_strangers_map_is_not_used(void **state)
{
    if (geteuid()) {
        print_message("only root can give a file away\n");
        skip();
    }
    CLEANUP(fd_close) int root = open(*state, O_PATH);
    scratch_write(*state, MAP, SLICE("1000 20 planted\n"));
    assert_int_equal(fchownat(root, &MAP[1], 4321, 4321, 0), 0);
    struct jit_symbols *symbols = jit_symbols_create(root, 7, 1234);
    assert_error(jit_symbols_refresh(symbols, 100), "it belongs to user 4321");
    assert_string_equal(name_at(symbols, 0x1000, 50), "none");
    jit_symbols_destroy(symbols);
}

/* Its content is 64-bit words and then a name, which is all that these records need. */
static void add_record(struct buffer *dump, uint32_t kind, int64_t time_ns, const uint64_t *words, size_t count,
                       const char *name)
{
    buffer_append_le(dump, kind, 4);
    buffer_append_le(dump, 16 + count * 8 + strlen(name) + 1, 4);
    buffer_append_le(dump, (uint64_t)time_ns, 8);
    buffer_append(dump, words, count * 8);
    buffer_append(dump, name, strlen(name) + 1);
}

static void build_dump(struct buffer *dump)
{
    buffer_append(dump, (uint32_t[10]){0x4a695444, 1, 40}, 40);
    add_record(dump, 2, 100, (uint64_t[]){0x1000, 1, 0x1008, 42}, 4, "a.js");
    add_record(dump, 0, 100, (uint64_t[]){0, 0x1000, 0x1000, 0x20, 1}, 5, "first");
    add_record(dump, 99, 150, NULL, 0, "a kind from the future");
    add_record(dump, 1, 200, (uint64_t[]){0, 0x5000, 0x1000, 0x5000, 0x20, 1}, 6, "");
    add_record(dump, 0, 300, (uint64_t[]){0, 0x1000, 0x1000, 0x20, 2}, 5, "second");
}

static void a_dump_gives_times_moves_and_lines_however_it_arrives(void **state)
{
    CLEANUP(fd_close) int root = open(*state, O_PATH);
    CLEANUP(buffer_deinit) struct buffer dump = {0};
    build_dump(&dump);
    scratch_write(*state, DUMP, SLICE(""));
    struct jit_symbols *symbols = jit_symbols_create(root, 7, getuid());
    assert_true(jit_dump_path_matches(SLICE(DUMP)));
    assert_ok(jit_symbols_add_dump(symbols, DUMP));
    for (size_t offset = 0; offset < dump.size; offset += 7) {
        scratch_append(*state, DUMP, slice_take(slice_skip(buffer_slice(&dump), offset), 7));
        assert_ok(jit_symbols_refresh(symbols, 1000));
    }
    assert_string_equal(name_at(symbols, 0x1000, 99), "none");
    assert_string_equal(name_at(symbols, 0x1000, 299), "first");
    assert_string_equal(name_at(symbols, 0x1000, 300), "second");
    assert_string_equal(name_at(symbols, 0x5000, 300), "first");
    assert_string_equal(jit_symbols_resolve(symbols, 0x5008, 300)->file, "a.js");
    assert_int_equal(jit_symbols_resolve(symbols, 0x5008, 300)->line, 42);
    assert_int_equal(jit_symbols_resolve(symbols, 0x1008, 300)->line, 0);

    scratch_append(*state, DUMP, (struct slice){(char[16]){0}, 16});
    AUTO_FREE char *message = string_printf(DUMP ": damaged at offset %zu", dump.size);
    assert_error(jit_symbols_refresh(symbols, 1000), message);
    assert_ok(jit_symbols_refresh(symbols, 1000));
    assert_string_equal(name_at(symbols, 0x1000, 300), "second");
    jit_symbols_destroy(symbols);
}

static void damage_to_a_dump_is_told_by_offset(void **state)
{
    CLEANUP(fd_close) int root = open(*state, O_PATH);
    CLEANUP(buffer_deinit) struct buffer dump = {0};
    build_dump(&dump);
    for (size_t offset = 0; offset < dump.size; offset++) {
        dump.data[offset] ^= (char)0xff;
        scratch_write(*state, DUMP, buffer_slice(&dump));
        dump.data[offset] ^= (char)0xff;
        struct jit_symbols *symbols = jit_symbols_create(root, 7, getuid());
        assert_ok(jit_symbols_add_dump(symbols, DUMP));
        struct error *error = jit_symbols_refresh(symbols, 1000);
        if (error || offset < 4)
            assert_error(error, "damaged at offset");
        name_at(symbols, 0x5008, 300);
        jit_symbols_destroy(symbols);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_map_appears_grows_and_reuses_addresses),
        scratch_test(a_strangers_map_is_not_used),
        scratch_test(a_dump_gives_times_moves_and_lines_however_it_arrives),
        scratch_test(damage_to_a_dump_is_told_by_offset),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
