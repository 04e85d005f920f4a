#include "formats/export/sums.h"

#include "base/hash.h"

static size_t find_key(struct export_sums *sums, struct id_index *index, struct export_key key, size_t width)
{
    uint64_t hash = hash_combine(hash_u64(pack_ids(key.thread, key.stack)), key.labels);
    id_index_for_each (id, index, hash)
        if (memcmp(&sums->keys.items[id], &key, sizeof key) == 0)
            return id;
    id_index_insert(index, hash, (uint32_t)sums->keys.count);
    vector_push(&sums->keys, key);
    vector_push(&sums->samples, 0);
    vector_resize(&sums->values, sums->keys.count * width);
    return sums->keys.count - 1;
}

void export_sums_fill(struct export_sums *sums, const struct export_job *job, bool by_label)
{
    CLEANUP(id_index_deinit) struct id_index index = {0};
    size_t width = job->metrics.count;
    for (size_t column = 0; column < width; column++) {
        const struct metric *metric = job->metrics.items[column];
        for (size_t at = 0; at < metric->row_count; at++) {
            struct row row = metric_row(metric, at);
            size_t id =
                find_key(sums, &index, (struct export_key){row.thread, row.stack, by_label ? row.labels : 0}, width);
            sums->values.items[id * width + column] += row.value;
            sums->samples.items[id] += column ? 0 : row.samples;
        }
    }
}

void export_sums_deinit(struct export_sums *sums)
{
    vector_deinit(&sums->keys);
    vector_deinit(&sums->values);
    vector_deinit(&sums->samples);
}
