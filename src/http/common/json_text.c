#include "http/common/json_text.h"

struct error *json_parse_object(struct slice text, struct json_document *document)
{
    *document = (struct json_document){0};
    if (json_first_character(text) != '{')
        return error_create(ERROR_USAGE, "it is not a JSON object");
    CLEANUP(input_destroy_at) struct input *input = input_from_memory("JSON", text);
    CLEANUP(load_warnings_deinit) struct load_warnings warnings = {0};
    CLEANUP(import_deinit) struct import import;
    import_init(&import, input, &(struct load_options){0}, &warnings);
    struct error *error = json_document_read(document, &import, NULL, NULL);
    if (!error && (import.cut || warnings.list.count))
        error = error_create(ERROR_USAGE, "%s", import.cut ? import.cut->message : "text follows the JSON object");
    if (error)
        error->kind = ERROR_USAGE;
    return error;
}
