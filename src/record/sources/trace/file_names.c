#include "record/sources/trace/file_names.h"

#include <arpa/inet.h>
#include <linux/magic.h>
#include <sys/stat.h>

#include "profile/builder.h"

void append_internet_address(struct buffer *out, int family, const void *address, unsigned port)
{
    char text[INET6_ADDRSTRLEN] = "";
    inet_ntop(family, address, text, sizeof text);
    buffer_printf(out, family == AF_INET6 ? "[%s]:%u" : "%s:%u", text, port);
}

void append_unix_address(struct buffer *out, struct slice path)
{
    if (path.size > 1 && !path.data[0]) {
        buffer_append_char(out, '@');
        path = slice_skip(path, 1);
    }
    buffer_append_slice(out, slice_take(path, strnlen(path.data, path.size)));
}

/* These append the name, and return the kind. */
static const char *name_socket(const struct file_event *event, struct slice text, struct buffer *out)
{
    bool is_internet = event->family == AF_INET || event->family == AF_INET6;
    const char *kind = event->family == AF_UNIX                        ? "unix"
                       : is_internet && event->protocol == IPPROTO_TCP ? "tcp"
                       : is_internet && event->protocol == IPPROTO_UDP ? "udp"
                                                                       : "socket";
    buffer_append_string(out, kind);
    if (text.size) {
        buffer_append_char(out, ' ');
        append_unix_address(out, text);
    } else if (is_internet && event->local_port) {
        buffer_append_char(out, ' ');
        append_internet_address(out, event->family, event->local_address, event->local_port);
        if (event->peer_port) {
            buffer_append_string(out, "->");
            append_internet_address(out, event->family, event->peer_address, event->peer_port);
        }
    } else {
        buffer_printf(out, ":[%llu]", event->inode);
    }
    return kind;
}

static const char *name_path(const struct file_event *event, struct slice text, struct buffer *out)
{
    buffer_append_string(out, event->is_cut ? "..." : "");
    while (text.size) {
        text.size--;
        const char *before = slice_find_last(text, '\0');
        struct slice name = before ? slice_between(before + 1, text.data + text.size) : text;
        buffer_append_string(out, slice_is(name, "/") ? "" : "/");
        buffer_append_slice(out, slice_is(name, "/") ? SLICE("") : name);
        text.size -= name.size;
    }
    buffer_append_string(out, out->size ? "" : "/");
    struct slice path = buffer_slice(out);
    if (S_ISFIFO(event->mode))
        return "pipe";
    if (S_ISCHR(event->mode) &&
        (slice_starts_with(path, "/dev/pts/") || slice_starts_with(path, "/dev/tty") || slice_is(path, "/dev/console")))
        return "terminal";
    return S_ISCHR(event->mode) || S_ISBLK(event->mode) ? "device" : "file";
}

static const char *name_file(const struct file_event *event, struct slice text, struct buffer *out)
{
    if (S_ISSOCK(event->mode))
        return name_socket(event, text, out);
    if (event->magic == PIPEFS_MAGIC) {
        buffer_printf(out, "pipe:[%llu]", event->inode);
        return "pipe";
    }
    if (event->magic != ANON_INODE_FS_MAGIC)
        return name_path(event, text, out);
    buffer_append_slice(out, slice_take(text, strnlen(text.data, text.size)));
    return "event";
}

void file_names_add(struct file_names_by_id *files, const struct file_event *event, struct slice text)
{
    CLEANUP(buffer_deinit) struct buffer name = {0};
    string_id kind = profile_intern_string(files->profile, name_file(event, text, &name));
    u64_map_insert(&files->known, event->id)->value =
        pack_ids(profile_intern(files->profile, buffer_slice(&name)), kind);
}

struct named_file file_names_find(const struct file_names_by_id *files, uint64_t id)
{
    const struct u64_entry *entry = u64_map_find(&files->known, id);
    return entry ? (struct named_file){(string_id)(entry->value >> 32), (string_id)entry->value}
                 : (struct named_file){0};
}
