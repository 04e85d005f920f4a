#include <unistd.h>

#include "base/file.h"
#include "cli/editors/editor.h"
#include "console/console.h"
#include "linux/launch/launch.h"
#include "options/command.h"

enum { MAX_PROJECT_FILE_SIZE = 16 << 20 };

static const struct editor *const editors[] = {&vscode_editor, &clion_editor};

/* Takes sear as $0. It has no "${", which VS Code would fill in. */
static const char profile_newest_program[] =
    "program=$(find . -type f -perm -u+x ! -path '*/.*' ! -path '*/CMakeFiles/*' \\( ! -name '*.*' -o -name '*.out' "
    "\\) "
    "-printf '%T@ %p\\n' | sort -n | tail -n 1 | cut -d ' ' -f 2-); "
    "[ -n \"$program\" ] || { echo 'sear: no program to profile: build one first' >&2; exit 1; }; "
    "exec \"$0\" --problems -- \"$program\"";

/* By its bare name where PATH finds one, so that the file can be shared. */
static char *name_for_sear(void)
{
    AUTO_FREE char *found = launch_find_program("sear");
    char *self = found ? NULL : realpath("/proc/self/exe", NULL);
    return self ? self : memory_copy_string("sear");
}

static struct error *add_task(const struct editor *editor, const char *const *command)
{
    CLEANUP(buffer_deinit) struct buffer before = {0};
    CLEANUP(buffer_deinit) struct buffer after = {0};
    if (access(editor->path, F_OK) == 0)
        TRY(file_read(editor->path, MAX_PROJECT_FILE_SIZE, &before));
    struct error *error = editor->add_task(buffer_slice(&before), command, &after);
    if (error)
        return error_advise(error_wrap(error, "cannot add to %s", editor->path), "The file is as it was.");
    if (after.size) {
        TRY(output_folder_make(editor->folder));
        TRY(file_write_public(editor->path, buffer_slice(&after)));
    }
    AUTO_FREE char *message =
        string_printf("%s %s \"" TASK_NAME "\".\n%s\n", editor->path,
                      after.size ? "now has" : "is unchanged: it already has", editor->how_to_run);
    return console_write(STDOUT_FILENO, slice_from_string(message));
}

static struct error *run(struct invocation *invocation)
{
    const struct editor *editor = NULL;
    for (size_t i = 0; i < ARRAY_COUNT(editors) && invocation->operand_count; i++)
        editor = strcmp(editors[i]->name, invocation->operands[0]) == 0 ? editors[i] : editor;
    if (!editor)
        return error_create(ERROR_USAGE, "name the editor: vscode or clion");

    AUTO_FREE char *sear = name_for_sear();
    if (invocation->operand_count == 1)
        return add_task(editor, (const char *const[]){"/bin/sh", "-c", profile_newest_program, sear, NULL});
    CLEANUP(vector_deinit) string_vector command = {0};
    vector_push(&command, sear);
    vector_push(&command, "--problems");
    vector_push(&command, "--");
    for (size_t i = 1; i <= invocation->operand_count; i++)
        vector_push(&command, invocation->operands[i]);
    return add_task(editor, command.items);
}

const struct command init_command = {
    .name = "init",
    .rank = 82,
    .operands = "vscode|clion [-- COMMAND...]",
    .summary = "add a profiling task to an editor's project files",
    .description = "Run it in the project's top folder. The task profiles COMMAND; without one, the program that was\n"
                   "built last under that folder. Findings show at their lines. Nothing else in the files changes.\n"
                   "\n"
                   "  sear init vscode\n"
                   "  sear init clion -- cmake-build-release/server --port 8080\n",
    .run = run,
};
