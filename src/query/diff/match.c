/* Which functions of different runs are the same one. The name decides, and the module, the signature or the file only
 * where it has to: they change between builds and formats. */
#include "base/u64_map.h"
#include "query/diff/steps.h"

enum trait { TRAIT_MODULE, TRAIT_SIGNATURE, TRAIT_FILE, TRAIT_COUNT };

enum { ON_BOTH_SIDES = 1 << DIFF_BASE | 1 << DIFF_NEW };

/* A function of one run. Traits that it lacks are 0. */
struct run_function {
    struct diff_run *run;
    function_id function;
    string_id name, traits[TRAIT_COUNT];
};

struct matcher {
    struct comparison *comparison;
    struct string_table strings;
    VECTOR(struct run_function) members;
    struct u64_map sides;  /* on which each value occurs, by trait_key() */
    struct u64_map builds; /* by module name: its build ID, or REBUILT */
};

#define REBUILT UINT64_MAX

/* Imported names may still carry what the compiler adds to a clone or a part of a function. */
static struct slice without_clone_suffix(struct slice name)
{
    static const char *const marks[] = {" [clone ",   ".cold",  ".part.",      ".isra.",   ".constprop.",
                                        ".lto_priv.", ".llvm.", ".localalias", ".__uniq.", ".specialized."};
    if (!memchr(name.data, '.', name.size))
        return name;
    for (size_t i = 0; i < ARRAY_COUNT(marks); i++) {
        const char *at = slice_find(name, marks[i]);
        if (!at || at == name.data)
            continue;
        struct slice rest = slice_skip(name, (size_t)(at - name.data) + strlen(marks[i]));
        if (!rest.size || *rest.data == '.' || (*rest.data >= '0' && *rest.data <= '9'))
            name = slice_between(name.data, at);
    }
    return name;
}

static string_id intern(struct matcher *matcher, struct slice text)
{
    return string_table_intern(&matcher->strings, text);
}

static void find_rebuilt_modules(struct matcher *matcher, const struct profile *profile)
{
    vector_for_each (module, &profile->modules) {
        if (!module->build_id)
            continue;
        uint64_t build = intern(matcher, profile_slice(profile, module->build_id));
        struct u64_entry *known =
            u64_map_insert(&matcher->builds, intern(matcher, profile_slice(profile, module->name)));
        known->value = !known->value || known->value == build ? build : REBUILT;
    }
}

static uint64_t trait_key(const struct run_function *member, enum trait trait)
{
    return hash_combine(hash_u64(pack_ids(member->name, member->traits[trait])), trait);
}

static void add_member(struct matcher *matcher, struct diff_run *run, function_id id)
{
    const struct query *query = run->query;
    const struct function *function = &query->profile->functions.items[id];
    struct slice name = without_clone_suffix(slice_from_string(query_function_name(query, id)));
    struct slice linkage = without_clone_suffix(slice_from_string(query_function_linkage_name(query, id)));
    const char *module = query_function_module(query, id);
    struct run_function member = {run, id, .traits[TRAIT_MODULE] = intern(matcher, slice_from_string(module))};

    /* An address means nothing in another build, so all such code of a module counts as one function. */
    const struct u64_entry *build = u64_map_find(&matcher->builds, member.traits[TRAIT_MODULE]);
    AUTO_FREE char *unnamed = NULL;
    if (function->flags & FUNCTION_UNNAMED && build && build->value == REBUILT)
        linkage = name = slice_from_string(unnamed = string_printf("[unnamed in %s]", module));
    member.name = intern(matcher, name);
    if (!slice_equals(linkage, name))
        member.traits[TRAIT_SIGNATURE] = intern(matcher, linkage);
    if (function->flags & FUNCTION_LOCAL)
        member.traits[TRAIT_FILE] = intern(matcher, slice_basename(profile_slice(query->profile, function->file)));
    vector_push(&matcher->members, member);
}

static int compare_members(const void *left, const void *right)
{
    const struct run_function *a = left, *b = right;
    return COMPARE(a->name, b->name) ?: COMPARE(b->run, a->run) ?: COMPARE(a->function, b->function);
}

/* Clears the trait unless it tells these namesakes apart in a way that holds on both sides. */
static void weigh_trait(struct matcher *matcher, struct run_function *group, size_t count, enum trait trait)
{
    string_id firsts[DIFF_SIDES] = {0};
    bool varies = false, shared = false; /* within a side; between the sides */
    for (struct run_function *member = group; member < group + count; member++) {
        string_id value = member->traits[trait], *first = &firsts[member->run->side];
        if (!value)
            continue;
        varies |= *first && *first != value;
        *first = value;
    }
    for (struct run_function *member = group; varies && member < group + count; member++)
        if (member->traits[trait])
            shared |= (u64_map_insert(&matcher->sides, trait_key(member, trait))->value |= 1U << member->run->side) ==
                      ON_BOTH_SIDES;
    for (struct run_function *member = group; member < group + count; member++) {
        /* A module that one side alone has was most likely renamed. */
        if (!shared || (trait == TRAIT_MODULE &&
                        u64_map_insert(&matcher->sides, trait_key(member, trait))->value != ON_BOTH_SIDES))
            member->traits[trait] = 0;
    }
}

static struct diff_function describe(struct matcher *matcher, const struct run_function *member)
{
    const struct query *query = member->run->query;
    const struct function *function = &query->profile->functions.items[member->function];
    struct diff_function described = {
        .name = query_function_name(query, member->function),
        .short_name = query_function_short_name(query, member->function),
        .linkage_name = query_function_linkage_name(query, member->function),
        .module = query_function_module(query, member->function),
        .file = profile_text(query->profile, function->file),
        .line = function->line,
        .kind = query_function_kind(query, member->function),
    };
    struct slice name = string_table_get(&matcher->strings, member->name);
    if (!slice_is(name, described.name))
        described.name = described.short_name = described.linkage_name = arena_copy(&matcher->comparison->text, name);
    return described;
}

/* The new side's members come first, so they describe the function. */
static void match_namesakes(struct matcher *matcher, struct run_function *group, size_t count)
{
    for (enum trait trait = 0; trait < TRAIT_COUNT; trait++)
        weigh_trait(matcher, group, count, trait);
    struct comparison *comparison = matcher->comparison;
    CLEANUP(u64_map_deinit) struct u64_map known = {0};
    uint64_t plain = 0; /* spares the usual case the map */
    for (const struct run_function *member = group; member < group + count; member++) {
        const string_id *traits = member->traits;
        uint64_t *number = &plain;
        if (traits[TRAIT_MODULE] | traits[TRAIT_SIGNATURE] | traits[TRAIT_FILE])
            number = &u64_map_insert(&known, hash_bytes(traits, sizeof member->traits))->value;
        if (!*number) {
            vector_push(&comparison->functions, describe(matcher, member));
            *number = comparison->functions.count;
        }
        member->run->functions[member->function] = (uint32_t)*number - 1;
    }
}

void diff_match_functions(struct comparison *comparison)
{
    struct matcher matcher = {.comparison = comparison};
    string_table_init(&matcher.strings);
    vector_for_each (run, &comparison->runs)
        find_rebuilt_modules(&matcher, run->query->profile);
    vector_for_each (run, &comparison->runs) {
        const struct function_table *table = run->query->functions;
        size_t size = table->count * sizeof *run->functions;
        run->functions = memset(memory_alloc(size), 0xff, size);
        for (function_id id = 0; id < table->count; id++)
            if ((!id || table->in_use[id]) && query_function_id(run->query, id) == id)
                add_member(&matcher, run, id);
    }
    vector_sort(&matcher.members, compare_members);
    for (size_t start = 0, end = 0; start < matcher.members.count; start = end) {
        while (end < matcher.members.count && matcher.members.items[end].name == matcher.members.items[start].name)
            end++;
        match_namesakes(&matcher, matcher.members.items + start, end - start);
    }
    string_table_deinit(&matcher.strings);
    vector_deinit(&matcher.members);
    u64_map_deinit(&matcher.sides);
    u64_map_deinit(&matcher.builds);
}
