#include "http/agent/agent_state.h"

#include <errno.h>

#include "base/file.h"
#include "http/common/durable_file.h"
#include "options/console.h"

enum { STATE_LIMIT = 16 << 20 };

void state_note(char **place, const char *subject, struct error *error)
{
    if (error && (!*place || strcmp(*place, error->message) != 0))
        console_warn("%s: %s", subject, error->message);
    memory_free(*place);
    *place = error ? memory_copy_string(error->message) : NULL;
    error_destroy(error);
}

static struct assignment *take_known(struct agent *agent, const struct json_value *schedule)
{
    vector_for_each (place, &agent->assignments) {
        struct assignment *known = *place;
        if (known && slice_is(json_member_text(schedule, "name"), known->name) &&
            json_member_integer(schedule, "created_ms", 0) == known->created_ms) {
            *place = NULL;
            return known;
        }
    }
    return NULL;
}

void state_take_schedules(struct agent *agent, const struct json_value *schedules)
{
    __typeof__(agent->assignments) current = {0};
    json_for_each (schedule, schedules) {
        struct assignment *known = take_known(agent, schedule), *assignment = known ?: assignment_create(schedule);
        if (assignment)
            vector_push(&current, assignment);
        agent->is_unsaved |= assignment != known;
    }
    vector_for_each (deleted, &agent->assignments) {
        agent->is_unsaved |= *deleted != NULL;
        assignment_destroy(*deleted);
    }
    vector_deinit(&agent->assignments);
    agent->assignments = current;
}

void state_load(struct agent *agent)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};
    CLEANUP(json_document_deinit) struct json_document document = {0};
    struct error *error = file_read(agent->state_path, STATE_LIMIT, &text);
    if (!error)
        error = error_wrap(json_parse_object(buffer_slice(&text), &document), "cannot read %s", agent->state_path);
    if (error && error->system_code != ENOENT)
        console_warn("%s", error->message);
    if (!error) {
        agent->dropped = json_member_integer(&document.root, "dropped", 0);
        state_take_schedules(agent, json_member(&document.root, "schedules"));
    }
    error_destroy(error);
    agent->is_unsaved = true;
}

void state_save(struct agent *agent)
{
    if (!agent->is_unsaved)
        return;
    CLEANUP(buffer_deinit) struct buffer text = {0};
    struct json json = {.out = &text};
    json_begin_object(&json, NULL);
    json_integer(&json, "dropped", agent->dropped);
    json_begin_array(&json, "schedules");
    vector_for_each (assignment, &agent->assignments)
        assignment_write(*assignment, &json);
    json_end_array(&json);
    json_end_object(&json);
    struct error *error = durable_write(agent->state_path, buffer_slice(&text));
    if (error)
        state_note(&agent->trouble, agent->spool.folder, error_wrap(error, "cannot write %s", agent->state_path));
    agent->is_unsaved = false;
}
