#include "linux/bpf/kernel_names.h"

#include <bpf/bpf.h>

#include "linux/bpf/object.h"

extern const char kernel_names_bpf[];
extern const size_t kernel_names_bpf_size;

void kernel_names_deinit(struct kernel_names *names)
{
    bpf_object__close(names->object);
}

static struct error *load(struct kernel_names *names)
{
    TRY(embedded_bpf_open((struct slice){kernel_names_bpf, kernel_names_bpf_size}, &names->object));
    TRY(embedded_bpf_load(names->object));
    names->program = bpf_object__find_program_by_name(names->object, "name_address");
    return NULL;
}

bool kernel_names_find(void *context, uint64_t address, struct slice *text)
{
    struct kernel_names *names = context;
    if (!names->has_tried)
        error_destroy(load(names)); /* the list serves instead */
    names->has_tried = true;
    names->request.address = address;
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &names->request, .ctx_size_in = sizeof names->request);
    if (!names->program || bpf_prog_test_run_opts(bpf_program__fd(names->program), &run) != 0 || run.retval)
        return false;
    *text = slice_from_string((const char *)names->request.text);
    return true;
}
