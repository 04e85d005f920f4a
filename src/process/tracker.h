/* Follows processes, their threads and their mappings, and turns samples into the threads and stacks of a profile.
 *
 * Feed it events in order of time (see process/time_queue.h), soon after they happen: a mapped file is opened when its
 * event arrives, and so keeps its names if it is deleted later. Unknown processes and threads are made up as needed.
 * Dead ones are forgotten after a second of event time. Each new address is named once, on a thread of the tracker's
 * own, which never touches the profile and takes no outside signal. That thread starts at the first sample, so it is
 * safe to fork until then. All calls come from the one thread that owns the profile. */
#pragma once

#include "base/error.h"
#include "binary/symbols/kernel_symbols.h"
#include "embed/code_extraction.h"
#include "process/events.h"
#include "process/files/namer.h"

struct tracker_options {
    /* The processes are running here and now, so /proc, the vDSO and the kernel's symbols are theirs. */
    bool live;
    bool labels_ranks; /* if `live`: a program that an MPI launcher starts gets the label `rank` */
    const struct debug_search *debug_search; /* NULL for the default places; must outlast the tracker */
    const struct unwind_cpu *cpu;            /* that the processes ran on; NULL for this machine's */
    struct kernel_lookup kernel_lookup;      /* optional, if `live`. The naming thread calls it */
};

struct tracker;
struct frame_provider;

struct tracker *tracker_create(struct profile *profile, const struct tracker_options *options);
void tracker_destroy(struct tracker *tracker);

/* A new thread, or a new process if the pids differ. It inherits its parent's name, and a process its mappings. */
void tracker_fork(struct tracker *tracker, struct task_moment child, uint32_t parent_pid, uint32_t parent_tid);

/* The mappings and the other threads are gone. What follows belongs to a new thread of the profile, called `name`. */
void tracker_exec(struct tracker *tracker, struct task_moment at, struct slice name);

/* The thread's earlier samples get the new name too. */
void tracker_rename(struct tracker *tracker, struct task_moment at, struct slice name);

/* Of one thread. A process ends with its last. */
void tracker_exit(struct tracker *tracker, struct task_moment at);

/* With a pid of KERNEL_PID, a part of the kernel. */
void tracker_map(struct tracker *tracker, struct task_moment at, const struct map_event *event);

/* The executable mappings in the text of /proc/PID/maps. */
void tracker_map_listing(struct tracker *tracker, struct task_moment at, struct slice listing);

/* The same, as /proc lists them now for that thread. Does nothing if it is gone. */
void tracker_read_mappings(struct tracker *tracker, struct task_moment at);

/* Takes a running process's threads, names and mappings from /proc: on attaching, after lost events, and for sources
 * that have no events. The error is ERROR_SYSTEM. */
struct error *tracker_read_process(struct tracker *tracker, uint32_t pid, int64_t time_ns) MUST_CHECK;

/* The profile's thread, which is added on first use. */
thread_id tracker_thread(struct tracker *tracker, struct task_moment at);

struct tracked_stack {
    thread_id thread;
    stack_id stack;
    bool complete, inferred, truncated;
    enum truncation reason; /* if `truncated`; the stack then hangs under FRAME_TRUNCATED */
};

/* Unwinds and interns. tracker_sample() also counts the result in the profile's quality, as tracker_count() does. The
 * caller adds the row. */
struct tracked_stack tracker_stack(struct tracker *tracker, struct task_moment at, const struct sample *sample);
struct tracked_stack tracker_sample(struct tracker *tracker, struct task_moment at, const struct sample *sample);
void tracker_count(struct tracker *tracker, struct tracked_stack result);

/* See process/frame_provider.h. Its context must outlast the last sample. */
void tracker_add_frame_provider(struct tracker *tracker, const struct frame_provider *provider);

/* NULL if `address` lies in no file's data. The result lasts as long as the tracker. */
const struct tracked_variable *tracker_variable(struct tracker *tracker, uint32_t pid, uint64_t address);

/* Hands new addresses to the naming thread, and puts the names that are ready into the profile. Does not wait.
 * Call it after each batch of samples. */
void tracker_collect_names(struct tracker *tracker);

/* The same, but waits until every address so far is named. More samples may follow. */
void tracker_finish_names(struct tracker *tracker);

/* For a recording from elsewhere: names the kernel's addresses from a copy of /proc/kallsyms (NULL for the real one),
 * in which they lie `shift` higher. Call it before the first sample. */
void tracker_use_kernel_symbols(struct tracker *tracker, const char *path, int64_t shift);

/* A binary_finder, with the tracker as its context, that gives the very files that ran and their warm symbolizers. Use
 * it between tracker_finish_names() and the next event. Of files that no process maps, only the latest are kept. */
bool tracker_module_binary(void *context, module_id module, struct module_binary *binary);
