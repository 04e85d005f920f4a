/* The inside of a recorder, shared by its set-up (recorder.c) and its loop (loop.c). */
#pragma once

#include "binary/search/debug_search.h"
#include "embed/code_embedding.h"
#include "linux/bpf/kernel_names.h"
#include "linux/launch/signals.h"
#include "record/core/output.h"
#include "record/core/retention.h"
#include "record/core/run_facts.h"
#include "record/recorder.h"
#include "record/sources.h"

struct recorder {
    struct recording recording;
    source_list sources;
    struct signal_watch signals;
    struct record_output output;
    struct retention *retention; /* with --keep-last */
    struct run_facts facts;
    struct debug_search debug_search;
    struct kernel_names kernel_names;
    struct code_heat heat;
    struct source_access source_access;

    bool is_paused_by_user, is_delayed; /* either one pauses the recording */
    bool has_dropped_rows;
    bool abandons_command; /* the user insists on leaving while it still runs */
};

/* Hands over all events so far, and settles the CPU time. */
void recorder_pause(struct recorder *recorder, bool paused);

/* Runs until it is time to stop, or the file cannot be written. */
struct error *recorder_loop(struct recorder *recorder, const struct recorder_observer *observer) MUST_CHECK;
