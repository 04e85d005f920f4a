/* The names of the files and sockets that the kernel's side has told of. Their kinds are those of waits. */
#pragma once

#include "base/buffer.h"
#include "base/u64_map.h"
#include "profile/profile.h"
#include "record/sources/trace/layout.h"

struct named_file {
    string_id name; /* a path, "tcp 127.0.0.1:41000->127.0.0.1:80", "pipe:[5301]" or "[eventfd]" */
    string_id kind;
};

/* Start with `{.profile = ...}`. */
struct file_names_by_id {
    struct profile *profile;
    struct u64_map known;
};

void file_names_add(struct file_names_by_id *files, const struct file_event *event, struct slice text);

/* All zeros for an unknown id. */
struct named_file file_names_find(const struct file_names_by_id *files, uint64_t id);

/* Appends "127.0.0.1:80" or "[::1]:80". */
void append_internet_address(struct buffer *out, int family, const void *address, unsigned port);

/* Appends the path in a `sun_path`, or "@NAME" for an abstract address. */
void append_unix_address(struct buffer *out, struct slice path);
