#include "query/findings/findings.h"

#include "methods.h"

struct error *answer_findings(struct result *result, const struct request *request, struct json *json)
{
    CLEANUP(vector_deinit) string_vector files = {0};
    const char *key, *value;
    for (struct slice rest = request->pairs; request_next(&rest, &key, &value);)
        if (strcmp(key, "files") == 0)
            vector_push(&files, value);

    CLEANUP(findings_deinit) struct findings findings;
    query_findings(result->query, (struct file_names){files.items, files.count}, &findings);
    json_begin_array(json, "findings");
    vector_for_each (finding, &findings.list) {
        json_begin_object(json, NULL);
        json_string(json, "kind", finding_kind_name(finding->kind));
        json_string(json, "tag", finding_kind_tag(finding->kind));
        json_integer(json, "function", finding->site.function);
        json_slice(json, "file", profile_slice(result->query->profile, finding->site.file));
        json_integer(json, "line", finding->site.line);
        json_string(json, "metric", finding->metric->name);
        json_string(json, "text", finding->text);
        json_string(json, "evidence", finding->evidence);
        json_string(json, "advice", finding->advice);
        json_string(json, "next", finding->next);
        json_end_object(json);
    }
    json_end_array(json);
    return NULL;
}
