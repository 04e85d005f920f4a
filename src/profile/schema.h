/* What the encoder and the decoder share: the frame of a chunk, and the columns of each type. See docs/format.md. */
#pragma once

#include "base/hash.h"
#include "profile/profile.h"

#define FILE_MAGIC "\x89SEAR\r\n\x1a"

enum {
    FILE_MAGIC_SIZE = 8,
    FILE_HEADER_SIZE = 12,
    CHUNK_HEADER_SIZE = 20,
    CHUNK_MAX_SIZE = 1 << 28,
    CHUNK_MAX_ROWS = 1 << 18,
    CHUNK_REQUIRED = 1, /* a flag: a reader that does not know the type must stop */
    MAX_INLINE_DEPTH = 4096,
};

enum chunk_compression { CHUNK_PLAIN, CHUNK_ZSTD };

/* The numbers are part of the format. */
enum chunk_type {
    CHUNK_END = 1,
    CHUNK_STRINGS,
    CHUNK_MODULES,
    CHUNK_FUNCTIONS,
    CHUNK_SYMBOLS,
    CHUNK_LOCATIONS,
    CHUNK_NAMES,
    CHUNK_STACKS,
    CHUNK_THREADS,
    CHUNK_LABELS,
    CHUNK_THREAD_LABELS,
    CHUNK_METRICS,
    CHUNK_ROWS,
    CHUNK_SPAN_KINDS,
    CHUNK_SPANS,
    CHUNK_COUNTERS,
    CHUNK_MARKERS,
    CHUNK_CODE,
    CHUNK_CODE_MARKS,
    CHUNK_INSTRUCTIONS,
    CHUNK_SOURCES,
    CHUNK_NOTES,
    CHUNK_RUN,
    CHUNK_QUALITY,
    CHUNK_CALL_SUMS,
    CHUNK_TYPE_COUNT
};

static inline uint32_t chunk_checksum(const void *data, size_t size)
{
    return (uint32_t)hash_bytes(data, size);
}

static inline uint64_t zigzag_encode(uint64_t value)
{
    return value << 1 ^ -(value >> 63);
}

static inline uint64_t zigzag_decode(uint64_t value)
{
    return value >> 1 ^ -(value & 1);
}

enum column_coding {
    CODING_PLAIN,
    CODING_DELTA, /* the zigzag of the difference from the row before */
    CODING_BACK,  /* how far back an earlier entry of the same table lies; 0 for none */
};

/* What a column's values must be. */
enum column_range {
    RANGE_ANY,
    RANGE_BELOW, /* below `limit` */
    RANGE_TIME,
    RANGE_DURATION,
    RANGE_STRING,
    RANGE_MODULE,
    RANGE_FUNCTION,
    RANGE_SYMBOL,
    RANGE_LOCATION,
    RANGE_STACK,
    RANGE_LABELS,
    RANGE_THREAD,
    RANGE_SPAN_KIND,
};

/* A field of a struct, as a column. */
struct schema_column {
    const char *name;
    uint16_t offset, size;
    uint8_t coding, range;
    uint32_t limit;
};

struct table_schema {
    const char *name;
    size_t row_size;
    size_t vector_offset; /* in struct profile, where the chunk appends to a table as it is; else 0 */
    bool has_ids;         /* other chunks refer to its entries */
    const struct schema_column *columns;
    size_t column_count;
};

extern const struct table_schema table_schemas[CHUNK_TYPE_COUNT];

/* The rows of the chunks that replace entries. */
struct naming_row {
    location_id location;
    symbol_id symbol;
};

struct thread_definition {
    thread_id id;
    struct thread thread;
};

struct metric_definition {
    uint32_t id;
    string_id name, unit;
    uint32_t scale, flags;
};

/* A stack's location is coded by its place among the recent callees of its parent's location. */
enum { RECENT_CALLEES = 8, CALLEE_NEXT = RECENT_CALLEES, CALLEE_LISTED };

struct callee_model {
    VECTOR(struct recent_callees { location_id latest_first[RECENT_CALLEES]; }) of_location;
    location_id highest; /* of the locations in stacks so far */
};

/* Moves `callee`, whose code was `code`, to the front. */
static inline void callee_model_update(struct callee_model *model, location_id *recent, uint64_t code,
                                       location_id callee)
{
    for (size_t at = (size_t)MIN(code, RECENT_CALLEES - 1); at > 0; at--)
        recent[at] = recent[at - 1];
    recent[0] = callee;
    model->highest = MAX(model->highest, callee);
}
