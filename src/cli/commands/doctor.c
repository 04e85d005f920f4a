#include <unistd.h>

#include "cli/doctor_report.h"
#include "options/command.h"
#include "options/console.h"

static const struct option_spec options[] = {
    {"debug-dir", 0, "DIR", "look here too for the debug files of BINARY; may be repeated", option_store_strings,
     offsetof(struct debug_search, folders)},
    {0},
};

/* A bare name means the file here if there is one, and else the command. The path is real, as a recording's are. */
static char *locate(const char *name)
{
    char *path = realpath(name, NULL);
    struct slice rest = strchr(name, '/') ? SLICE("") : slice_from_string(getenv("PATH"));
    for (struct slice folder; !path && slice_split(&rest, ':', &folder);) {
        AUTO_FREE char *candidate = string_printf("%.*s/%s", SLICE_ARGUMENTS(folder), name);
        path = access(candidate, X_OK) == 0 ? realpath(candidate, NULL) : NULL;
    }
    return path ? path : memory_copy_string(name);
}

static struct error *open_binary(const char *name, struct elf_image **image)
{
    AUTO_FREE char *path = locate(name);
    struct error *error = elf_image_open(path, image);
    if (error && strstr(error->message, "no ELF signature"))
        error_advise(error, "For a script, name its interpreter.");
    return error;
}

static struct error *run(struct invocation *invocation)
{
    if (invocation->operand_count > 1)
        return error_create(ERROR_USAGE, "doctor takes one binary, and was given %zu", invocation->operand_count);
    CLEANUP(elf_image_release_at) struct elf_image *image = NULL;
    if (invocation->operand_count)
        TRY(open_binary(invocation->operands[0], &image));

    struct machine machine;
    machine_read(&machine, "");
    machine_probe(&machine);
    struct doctor_report report = {.color = console_has_color(STDOUT_FILENO), .width = console_width(STDOUT_FILENO)};
    doctor_add_machine(&report, &machine);
    if (image)
        doctor_add_binary(&report, image, invocation->settings);
    struct error *error = console_write(STDOUT_FILENO, buffer_slice(&report.text));
    buffer_deinit(&report.text);
    return error;
}

const struct command doctor_command = {
    .name = "doctor",
    .rank = 80,
    .operands = "[BINARY]",
    .summary = "say what this machine and a binary allow, and how to mend each lack",
    .description =
        "Checks perf events, kernel names, Yama, locked memory, hardware counters and BPF for this user, and\n"
        "the unwind tables, symbols and debug info of BINARY. It changes nothing.\n",
    .groups = (const struct option_group[]){{"Options", options, 0}, {0}},
    .settings_size = sizeof(struct debug_search),
    .run = run,
};
