#include "linux/bpf/kernel_types.h"

#include "support/check.h"

/* struct task { struct other *link; struct inner held; }; struct inner { int number; }; struct other { int number; } */
static struct btf *make_kernel(void)
{
    struct btf *btf = btf__new_empty();
    int number = btf__add_int(btf, "int", 4, BTF_INT_SIGNED);
    int other = btf__add_struct(btf, "other", 4);
    btf__add_field(btf, "number", number, 0, 0);
    int inner = btf__add_struct(btf, "inner", 8);
    btf__add_field(btf, "number", number, 32, 0);
    int link = btf__add_ptr(btf, other), held = btf__add_typedef(btf, "inner_t", inner);
    btf__add_struct(btf, "task", 32);
    btf__add_field(btf, "link", link, 0, 0);
    btf__add_field(btf, "held", held, 128, 0);
    return btf;
}

static void keeps_what_the_program_names_and_refuses_a_cut_file(UNUSED void **state)
{
    struct btf *kernel = make_kernel(), *program = btf__new_empty();
    btf__add_struct(program, "task___old", 0);
    uint32_t size;
    const char *bytes = btf__raw_data(kernel, &size);
    CLEANUP(buffer_deinit) struct buffer out = {0};
    for (size_t cut = 0; cut < size; cut++)
        assert_false(kernel_types_trim((struct slice){bytes, cut}, program, &out));
    assert_true(kernel_types_trim((struct slice){bytes, size}, program, &out));

    struct btf *trimmed = btf__new(out.data, (uint32_t)out.size);
    assert_true(btf__find_by_name(trimmed, "other") < 0);
    const struct btf_type *task = btf__type_by_id(trimmed, btf__find_by_name(trimmed, "task"));
    assert_int_equal(task->size, 32);
    const struct btf_member *held = &btf_members(task)[1];
    assert_string_equal(btf__name_by_offset(trimmed, held->name_off), "held");
    assert_int_equal(held->offset, 128);
    const struct btf_type *inner = btf__type_by_id(trimmed, btf__resolve_type(trimmed, held->type));
    assert_string_equal(btf__name_by_offset(trimmed, inner->name_off), "inner");
    assert_int_equal(btf_members(inner)->offset, 32);
    btf__free(trimmed);
    btf__free(program);
    btf__free(kernel);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(keeps_what_the_program_names_and_refuses_a_cut_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
