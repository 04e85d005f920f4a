#include "remote/mirror.h"

#include "formats/io/sear_file.h"
#include "profile/builder.h"
#include "profile/schema.h"

struct profile_mirror {
    struct profile *ours, *theirs; /* the decoder's keeps only the tables that ids refer to */
    struct chunk_codec codec;
    struct profile_decoder *decoder;
    struct label_editor editor;

    /* For each id of theirs, ours. */
    u32_vector strings, functions, symbols, labels;
    VECTOR(struct metric *) metrics;

    /* Theirs, as last copied. */
    u32_vector location_symbols;
    struct run run;
    struct quality quality;
};

struct profile_mirror *profile_mirror_create(struct profile *profile, struct label_editor editor)
{
    struct profile_mirror *mirror = memory_new(struct profile_mirror);
    mirror->ours = profile;
    mirror->editor = editor;
    mirror->theirs = profile_create();
    zstd_codec_init(&mirror->codec, 0);
    mirror->decoder = profile_decoder_create(mirror->theirs, &mirror->codec);
    u32_vector *maps[] = {&mirror->strings, &mirror->functions, &mirror->symbols, &mirror->labels};
    for (size_t i = 0; i < ARRAY_COUNT(maps); i++)
        vector_push(maps[i], 0);
    return mirror;
}

void profile_mirror_destroy(struct profile_mirror *mirror)
{
    if (!mirror)
        return;
    profile_decoder_destroy(mirror->decoder);
    zstd_codec_deinit(&mirror->codec);
    profile_destroy(mirror->theirs);
    void *vectors[] = {&mirror->strings, &mirror->functions, &mirror->symbols,
                       &mirror->labels,  &mirror->metrics,   &mirror->location_symbols};
    for (size_t i = 0; i < ARRAY_COUNT(vectors); i++)
        vector_deinit(vectors[i]);
    memory_free(mirror);
}

static void translate_field(const struct profile_mirror *mirror, const struct schema_column *column, void *row)
{
    const u32_vector *map = column->range == RANGE_STRING     ? &mirror->strings
                            : column->range == RANGE_FUNCTION ? &mirror->functions
                            : column->range == RANGE_SYMBOL   ? &mirror->symbols
                            : column->range == RANGE_LABELS   ? &mirror->labels
                                                              : NULL;
    if (!map)
        return;
    uint32_t *id = (uint32_t *)((char *)row + column->offset);
    *id = map->items[*id];
}

static void translate(const struct profile_mirror *mirror, enum chunk_type type, void *row)
{
    for (size_t i = 0; i < table_schemas[type].column_count; i++)
        translate_field(mirror, &table_schemas[type].columns[i], row);
}

static void append_new_rows(struct profile_mirror *mirror, enum chunk_type type)
{
    const struct table_schema *schema = &table_schemas[type];
    struct any_vector *from = (void *)((char *)mirror->theirs + schema->vector_offset);
    struct any_vector *to = (void *)((char *)mirror->ours + schema->vector_offset);
    size_t first = schema->has_ids ? to->count : 0, start = to->count;
    if (from->count == first)
        return;
    any_vector_resize(to, start + from->count - first, schema->row_size);
    char *rows = (char *)to->items + start * schema->row_size;
    memcpy(rows, (char *)from->items + first * schema->row_size, (from->count - first) * schema->row_size);
    for (size_t row = 0; row < from->count - first; row++)
        translate(mirror, type, rows + row * schema->row_size);
    if (!schema->has_ids)
        from->count = 0;
}

static void copy_names(struct profile_mirror *mirror)
{
    struct profile *ours = mirror->ours, *theirs = mirror->theirs;
    for (size_t id = mirror->strings.count; id < theirs->strings.entries.count; id++)
        vector_push(&mirror->strings, profile_intern(ours, profile_slice(theirs, (string_id)id)));
    append_new_rows(mirror, CHUNK_MODULES);
    for (size_t id = mirror->functions.count; id < theirs->functions.count; id++) {
        struct function function = theirs->functions.items[id];
        translate(mirror, CHUNK_FUNCTIONS, &function);
        vector_push(&mirror->functions, profile_intern_function(ours, function));
    }
    for (size_t id = mirror->symbols.count; id < theirs->symbols.count; id++) {
        struct symbol symbol = theirs->symbols.items[id];
        translate(mirror, CHUNK_SYMBOLS, &symbol);
        symbol.inlined_into = mirror->symbols.items[symbol.inlined_into];
        vector_push(&mirror->symbols, profile_intern_symbol(ours, symbol));
    }
}

static void copy_stacks(struct profile_mirror *mirror, u32_vector *named)
{
    struct profile *ours = mirror->ours, *theirs = mirror->theirs;
    size_t earlier_count = ours->locations.count;
    append_new_rows(mirror, CHUNK_LOCATIONS);
    vector_resize(&mirror->location_symbols, theirs->locations.count);
    for (location_id id = 1; id < theirs->locations.count; id++) {
        symbol_id symbol = theirs->locations.items[id].symbol;
        if (symbol == mirror->location_symbols.items[id])
            continue;
        mirror->location_symbols.items[id] = symbol;
        if (id < earlier_count)
            profile_name_location(ours, id, mirror->symbols.items[symbol]);
        vector_push(named, id);
    }
    for (size_t id = ours->stacks.count; id < theirs->stacks.count; id++)
        vector_push(&ours->stacks, theirs->stacks.items[id]);
}

static void copy_threads_and_labels(struct profile_mirror *mirror)
{
    struct profile *ours = mirror->ours, *theirs = mirror->theirs;
    for (size_t id = mirror->labels.count; id < theirs->labels.count; id++) {
        struct label label = theirs->labels.items[id];
        translate(mirror, CHUNK_LABELS, &label);
        label.rest = mirror->labels.items[label.rest];
        if (label.kind == LABEL_TEXT)
            label.value = mirror->strings.items[label.value];
        if (mirror->editor.edit)
            mirror->editor.edit(mirror->editor.context, &label);
        vector_push(&mirror->labels, profile_intern_label(ours, label));
    }
    for (thread_id id = 1; id < theirs->threads.count; id++) {
        struct thread_definition row = {id, theirs->threads.items[id]};
        translate(mirror, CHUNK_THREADS, &row);
        translate(mirror, CHUNK_THREAD_LABELS, &row);
        const struct thread *known = id < ours->threads.count ? &ours->threads.items[id] : NULL, *now = &row.thread;
        if (!known)
            profile_add_thread(ours, *now);
        else if (known->pid != now->pid || known->tid != now->tid || known->name != now->name ||
                 known->process_name != now->process_name || known->labels != now->labels ||
                 known->start_ns != now->start_ns || known->end_ns != now->end_ns)
            profile_update_thread(ours, id, *now);
    }
}

static struct error *move_metric(struct profile_mirror *mirror, size_t index)
{
    struct metric *from = mirror->theirs->metrics.items[index];
    if (index == mirror->metrics.count) {
        struct metric *added = memory_new(struct metric);
        *added = (struct metric){mirror->strings.items[from->name], mirror->strings.items[from->unit], from->scale};
        vector_push(&mirror->metrics, added);
        vector_push(&mirror->ours->metrics, added);
    }
    struct metric *to = mirror->metrics.items[index];
    bool lacks_times = (to->row_count || to->dropped_rows) && !(to->flags & METRIC_TIMED);
    to->flags = from->flags;
    if (lacks_times || !(to->flags & METRIC_TIMED))
        metric_drop_times(to);
    for (size_t at = 0; at < from->row_count; at++) {
        struct row row = metric_row(from, at);
        row.labels = mirror->labels.items[row.labels];
        TRY(metric_append(to, row));
    }
    metric_drop_rows(from);
    return NULL;
}

/* For the run and its quality. The latter's wide fields are counts. */
static void copy_changes(const struct profile_mirror *mirror, enum chunk_type type, const void *now, void *before,
                         void *ours)
{
    const struct table_schema *schema = &table_schemas[type];
    for (const struct schema_column *column = schema->columns; column < schema->columns + schema->column_count;
         column++) {
        uint64_t new_value = 0, old_value = 0, our_value = 0;
        memcpy(&new_value, (const char *)now + column->offset, column->size);
        memcpy(&old_value, (char *)before + column->offset, column->size);
        memcpy(&our_value, (char *)ours + column->offset, column->size);
        if (new_value == old_value)
            continue;
        our_value = type == CHUNK_QUALITY && column->size == 8 ? our_value + new_value - old_value : new_value;
        memcpy((char *)ours + column->offset, &our_value, column->size);
        translate_field(mirror, column, ours);
    }
    memcpy(before, now, schema->row_size);
}

struct error *profile_mirror_feed(struct profile_mirror *mirror, struct slice bytes, u32_vector *named)
{
    TRY(profile_decoder_feed(mirror->decoder, bytes));
    copy_names(mirror);
    copy_stacks(mirror, named);
    copy_threads_and_labels(mirror);
    for (enum chunk_type type = CHUNK_SPAN_KINDS; type < CHUNK_TYPE_COUNT; type++)
        if (table_schemas[type].vector_offset)
            append_new_rows(mirror, type);
    copy_changes(mirror, CHUNK_RUN, &mirror->theirs->run, &mirror->run, &mirror->ours->run);
    copy_changes(mirror, CHUNK_QUALITY, &mirror->theirs->quality, &mirror->quality, &mirror->ours->quality);
    for (size_t index = 0; index < mirror->theirs->metrics.count; index++)
        TRY(move_metric(mirror, index));
    return NULL;
}

bool profile_mirror_finished(const struct profile_mirror *mirror)
{
    return profile_decoder_finished(mirror->decoder);
}
