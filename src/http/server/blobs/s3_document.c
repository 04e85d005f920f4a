#include "http/server/blobs/s3_document.h"

#include <expat.h>
#include <limits.h>

#include "base/buffer.h"

struct reading {
    struct s3_document *document;
    struct buffer text;
};

static void on_start(void *context, UNUSED const char *name, UNUSED const char **attributes)
{
    ((struct reading *)context)->text.size = 0;
}

static void on_text(void *context, const char *text, int size)
{
    buffer_append(&((struct reading *)context)->text, text, (size_t)size);
}

static void on_end(void *context, const char *name)
{
    struct reading *reading = context;
    struct arena *memory = &reading->document->memory;
    vector_push(&reading->document->elements,
                {arena_copy(memory, slice_from_string(name)), arena_copy(memory, buffer_slice(&reading->text))});
    reading->text.size = 0;
}

bool s3_document_parse(struct s3_document *document, struct slice xml)
{
    XML_Parser parser = xml.size <= INT_MAX ? XML_ParserCreate(NULL) : NULL;
    if (!parser)
        return false;
    struct reading reading = {document};
    XML_SetUserData(parser, &reading);
    XML_SetElementHandler(parser, on_start, on_end);
    XML_SetCharacterDataHandler(parser, on_text);
    bool is_whole = XML_Parse(parser, xml.data, (int)xml.size, true) == XML_STATUS_OK;
    XML_ParserFree(parser);
    buffer_deinit(&reading.text);
    return is_whole;
}

void s3_document_deinit(struct s3_document *document)
{
    vector_deinit(&document->elements);
    arena_deinit(&document->memory);
}

const char *s3_document_find(const struct s3_document *document, const char *name)
{
    vector_for_each (element, &document->elements)
        if (strcmp(element->name, name) == 0)
            return element->text;
    return "";
}
