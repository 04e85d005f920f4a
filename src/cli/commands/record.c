#include <unistd.h>

#include "base/number_format.h"
#include "cli/record_options.h"
#include "console/console.h"
#include "render/text/text.h"

struct record_settings {
    struct record_options record;
    struct remote_options remote;
    bool quiet;
};

static void append_line(struct buffer *out, const char *lead, struct slice text)
{
    buffer_append_string(out, lead);
    text_append_escaped(out, text);
    buffer_append_char(out, '\n');
}

static void describe_result(struct any_recorder recorder, struct buffer *out)
{
    const struct profile *profile = any_recorder_profile(recorder);
    vector_for_each (note, &profile->notes) {
        if (note->kind == NOTE_INFO)
            continue;
        append_line(out, "sear: ", profile_slice(profile, note->text));
        if (note->advice)
            append_line(out, "  ", profile_slice(profile, note->advice));
    }

    const struct quality *quality = &profile->quality;
    uint64_t samples = quality->complete + quality_truncated(quality);
    buffer_append_string(out, "sear: wrote ");
    text_append_escaped(out, slice_from_string(any_recorder_output_path(recorder)));
    buffer_printf(out, ": %s sample%s", format_count(samples).text, samples == 1 ? "" : "s");
    if (samples)
        buffer_printf(out, ", %s whole stacks", format_share((int64_t)quality->complete, (int64_t)samples, 0).text);
    buffer_printf(out, ", %s lost (engine %s)\n", format_count(quality->lost).text,
                  profile_text(profile, quality->engine));
    if (any_recorder_command_runs(recorder))
        buffer_append_string(out, "sear: the command runs on\n");
}

static struct error *run(struct invocation *invocation)
{
    struct record_settings *settings = invocation->settings;
    struct any_recorder recorder;
    struct error *error = record_to_file(&settings->record, &settings->remote, invocation, &recorder);
    if (!error && !settings->quiet) {
        CLEANUP(buffer_deinit) struct buffer text = {0};
        describe_result(recorder, &text);
        error_destroy(console_write(STDERR_FILENO, buffer_slice(&text)));
    }
    record_end(recorder, error, invocation);
    return NULL;
}

static const struct option_spec own_options[] = {
    {"quiet", 'q', NULL, "print nothing but errors", option_store_true, offsetof(struct record_settings, quiet)},
    {0},
};

static const struct option_group groups[] = {
    {"Recording", record_target_options, offsetof(struct record_settings, record)},
    {"The profile", record_file_options, offsetof(struct record_settings, record)},
    {"On another machine", ssh_recording_options, offsetof(struct record_settings, remote)},
    {"Messages", own_options},
    {0},
};

const struct command record_command = {
    .name = "record",
    .rank = 10,
    .operands = "[--] [COMMAND...]",
    .summary = "record a command, running processes or the machine into profile.sear",
    .description = "Threads and child processes are followed. An earlier profile is kept as FILE.old.\n"
                   "The exit status is the command's; 125 means that sear itself failed.\n"
                   "\n"
                   "  sear record ./server --port 8080    a command, until it exits\n"
                   "  sear record -p 1234 -d 30s          a running process, for 30 seconds\n"
                   "  sear record -a -- sleep 10          the whole machine, while a command runs\n"
                   "  sear record -e page-faults ./app    page faults, beside CPU time\n",
    .style = OPTIONS_BEFORE_COMMAND,
    .groups = groups,
    .settings_size = sizeof(struct record_settings),
    .run = run,
};
