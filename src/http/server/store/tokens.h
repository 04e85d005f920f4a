/* Tokens, and the browser sessions that stand for them. Only hashes of their secrets are stored. An agent is a token
 * whose role is "agent". */
#pragma once

#include "http/common/secret.h"
#include "http/server/sql/record.h"

enum role { ROLE_ADMIN = 1 << 0, ROLE_READ = 1 << 1, ROLE_UPLOAD = 1 << 2, ROLE_AGENT = 1 << 3 };

/* 0 for an unknown name. */
enum role role_from_name(const char *name);

struct token {
    const char *id;
    const char *name; /* unique among those that are not revoked */
    const char *role, *hash;
    int64_t created_ms, revoked_ms;
};

extern const struct record_type token_type;
typedef RECORD_LIST(struct token) token_list;

/* `*is_new` is false if the name is taken. */
struct error *tokens_add(struct database *catalog, const char *name, const char *role, const struct secret *secret,
                         bool *is_new) MUST_CHECK;

/* Of one role, or of all for NULL. */
struct error *tokens_revoke(struct database *catalog, const char *name, const char *role, bool *found) MUST_CHECK;

/* By name, and the newest of a name first. */
struct error *tokens_list(struct database *catalog, token_list *tokens) MUST_CHECK;

/* These three append the token, unless it is unknown or revoked. */
struct error *tokens_find(struct database *catalog, const char *secret, token_list *tokens) MUST_CHECK;
struct error *tokens_find_by_name(struct database *catalog, const char *name, token_list *tokens) MUST_CHECK;
struct error *tokens_find_by_session(struct database *catalog, const char *secret, token_list *tokens) MUST_CHECK;

/* Makes the token "admin" and writes it to `path`, if there is no admin token or with `renew`. */
struct error *tokens_ensure_admin(struct database *catalog, const char *path, bool renew, bool *is_new) MUST_CHECK;

struct error *sessions_add(struct database *catalog, const struct token *token, const struct secret *secret,
                           int64_t lifetime_ms) MUST_CHECK;
struct error *sessions_remove(struct database *catalog, const char *secret) MUST_CHECK;
