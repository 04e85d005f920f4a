#include "cli/editors/editor.h"
#include "cli/editors/jsonc.h"
#include "render/json/json.h"
#include "render/text/problems.h"

/* Where the task can go: just inside these brackets. */
struct places {
    const char *root, *tasks;
    bool root_is_empty, tasks_are_empty, has_task;
};

static struct error *find_places(struct slice content, struct places *places)
{
    struct jsonc_reader reader = {content, content};
    struct jsonc_token token, before[2] = {0};
    for (;; before[1] = before[0], before[0] = token) {
        TRY(jsonc_next(&reader, &token));
        if (!token.text.size)
            return NULL;
        bool is_value = slice_is(before[0].text, ":");
        if (!token.depth && !slice_is(token.text, "}")) {
            if (places->root || !slice_is(token.text, "{"))
                return error_create(ERROR_FAILED, "it does not hold one JSON object, in UTF-8");
            places->root = token.text.data + 1;
        } else if (token.depth == 1 && is_value && slice_is(before[1].text, "\"tasks\"")) {
            if (!slice_is(token.text, "["))
                return error_create(ERROR_FAILED, "its \"tasks\" is not a list");
            places->tasks = token.text.data + 1;
        }
        places->has_task |=
            is_value && slice_is(before[1].text, "\"label\"") && slice_is(token.text, "\"" TASK_NAME "\"");
        const char *previous_end = before[0].text.data ? before[0].text.data + 1 : content.data;
        places->root_is_empty |= slice_is(token.text, "}") && previous_end == places->root;
        places->tasks_are_empty |= slice_is(token.text, "]") && previous_end == places->tasks;
    }
}

static void append_quoted(struct buffer *out, const char *text)
{
    json_string(&(struct json){.out = out}, NULL, text);
}

static void append_task(struct buffer *out, const char *const *command)
{
    buffer_append_string(out, "\n        {\n"
                              "            \"label\": \"" TASK_NAME "\",\n"
                              "            \"type\": \"process\",\n"
                              "            \"command\": ");
    append_quoted(out, command[0]);
    buffer_append_string(out, ",\n            \"args\": [");
    for (size_t i = 1; command[i]; i++) {
        buffer_append_string(out, i > 1 ? ", " : "");
        append_quoted(out, command[i]);
    }
    buffer_append_string(out, "],\n"
                              "            \"problemMatcher\": {\n"
                              "                \"owner\": \"sear\",\n"
                              "                \"source\": \"sear\",\n"
                              "                \"severity\": \"warning\",\n"
                              "                \"fileLocation\": [\"autoDetect\", \"${workspaceFolder}\"],\n"
                              "                \"pattern\": {\"regexp\": ");
    append_quoted(out, PROBLEM_PATTERN);
    buffer_append_string(out, ", \"file\": 1, \"line\": 2, \"message\": 3, \"code\": 4}\n"
                              "            }\n"
                              "        }");
}

/* The task goes first in its list, where no comment or trailing comma can be in the way. */
static void write_addition(const struct places *places, const char *const *command, struct buffer *out)
{
    if (!places->root)
        buffer_append_string(out, "{\n    \"version\": \"2.0.0\",");
    else if (!places->tasks && places->root_is_empty)
        buffer_append_string(out, "\n    \"version\": \"2.0.0\",");
    if (!places->tasks)
        buffer_append_string(out, "\n    \"tasks\": [");
    append_task(out, command);
    if (places->tasks)
        buffer_append_string(out, places->tasks_are_empty ? "\n    " : ",");
    else
        buffer_append_string(out, !places->root ? "\n    ]\n}\n" : places->root_is_empty ? "\n    ]\n" : "\n    ],");
}

static struct error *add_task(struct slice content, const char *const *command, struct buffer *out)
{
    struct places places = {0};
    TRY(find_places(content, &places));
    if (places.has_task)
        return NULL;
    CLEANUP(buffer_deinit) struct buffer addition = {0};
    if (!places.root && content.size && !slice_ends_with(content, "\n"))
        buffer_append_char(&addition, '\n');
    write_addition(&places, command, &addition);

    const char *place = places.tasks ? places.tasks : places.root ? places.root : content.data + content.size;
    bool has_crlf = slice_find(content, "\r\n");
    buffer_append_slice(out, slice_between(content.data, place));
    for (size_t i = 0; i < addition.size; i++) {
        if (has_crlf && addition.data[i] == '\n')
            buffer_append_char(out, '\r');
        buffer_append_char(out, addition.data[i]);
    }
    buffer_append_slice(out, slice_between(place, content.data + content.size));
    return NULL;
}

const struct editor vscode_editor = {
    "vscode", ".vscode", ".vscode/tasks.json", "Run it from Terminal > Run Task. Findings appear under Problems.",
    add_task,
};
