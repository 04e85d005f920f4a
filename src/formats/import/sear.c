/* sear's own format. */
#include <inttypes.h>

#include "formats/import/importer.h"
#include "formats/io/sear_file.h"

enum match sear_detect(struct slice start)
{
    return profile_encoding_detect(start) ? MATCH_CERTAIN : MATCH_NONE;
}

static struct error *decode(struct import *import, struct profile_decoder *decoder)
{
    for (struct slice block; input_next_block(import->input, &block);)
        TRY(profile_decoder_feed(decoder, block));
    TRY(profile_decoder_end(decoder));
    if (!profile_decoder_finished(decoder))
        import_mark_cut(import, "it has no end mark at offset %" PRIu64 "; its recording may still be running",
                        input_offset(import->input));
    return NULL;
}

struct error *sear_read(struct import *import)
{
    CLEANUP(zstd_codec_deinit) struct chunk_codec codec;
    zstd_codec_init(&codec, 1);
    struct profile_decoder *decoder = profile_decoder_create(import->profile, &codec);
    struct error *error = decode(import, decoder);
    profile_decoder_destroy(decoder);
    return error;
}
