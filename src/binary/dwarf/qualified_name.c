/* gcc gives no linkage name to a function with internal linkage, such as a lambda or a template instantiated with one.
 * Its name is put together from the scopes around it. */
#include "binary/dwarf/entry.h"
#include "binary/dwarf/index.h"
#include "binary/names/demangle.h"

enum { MAX_SCOPES = 32, MAX_TYPE_LINKS = 16, MAX_PARAMETERS = 64 };

typedef void closure_namer(struct dwarf_ref type, struct dwarf_ref call_operator, struct buffer *out);

/* Takes the next child from a cursor that dwarf_entry_at() returned for their parent. */
static bool next_child(struct dwarf_unit *unit, struct cursor *children, struct dwarf_ref *child)
{
    *child = (struct dwarf_ref){unit, cursor_offset(children)};
    const struct abbreviation *abbreviation = dwarf_entry_begin(unit, children);
    if (abbreviation)
        dwarf_entry_skip_tree(unit, children, abbreviation);
    return abbreviation;
}

/* None unless `type` is a lambda's. */
static struct dwarf_ref find_call_operator(struct dwarf_ref type)
{
    struct dwarf_entry entry;
    struct cursor children = dwarf_entry_at(type, &entry);
    if (entry.has_children)
        for (struct dwarf_ref child; next_child(type.unit, &children, &child);) {
            dwarf_entry_at(child, &entry);
            if (slice_starts_with(dwarf_entry_string(&entry, FIELD_NAME), "operator()"))
                return child;
        }
    return (struct dwarf_ref){0};
}

static void append_scope_name(struct dwarf_ref scope, struct slice name, closure_namer *name_closure,
                              struct buffer *out)
{
    if (name.size) {
        buffer_append_slice(out, name);
        return;
    }
    struct dwarf_entry entry;
    dwarf_entry_at(scope, &entry);
    struct dwarf_ref call_operator = entry.tag == DW_TAG_namespace ? (struct dwarf_ref){0} : find_call_operator(scope);
    if (call_operator.unit)
        name_closure(scope, call_operator, out);
    else
        buffer_append_string(out, entry.tag == DW_TAG_namespace ? "(anonymous namespace)" : "{unnamed type}");
}

static void append_scopes(struct dwarf_ref ref, closure_namer *name_closure, struct buffer *out)
{
    struct dwarf_function scopes[MAX_SCOPES];
    size_t count = 0;
    while (ref.unit && count < MAX_SCOPES) {
        const struct dwarf_function *scope = &scopes[count];
        scopes[count++] = dwarf_describe_function(ref);
        if (symbol_is_mangled(scope->linkage_name))
            break;
        const struct scope *outer = dwarf_enclosing_scope(scope->declaration);
        struct dwarf_unit *unit = scope->declaration.unit;
        ref = outer ? (struct dwarf_ref){unit, unit->offset + outer->start} : (struct dwarf_ref){0};
    }
    while (count--) {
        if (symbol_is_mangled(scopes[count].linkage_name))
            symbol_display_name(scopes[count].linkage_name, out);
        else
            append_scope_name(scopes[count].declaration, scopes[count].name, name_closure, out);
        if (count)
            buffer_append_string(out, "::");
    }
}

static uint64_t source_position(struct dwarf_ref type, struct dwarf_ref call_operator)
{
    struct dwarf_function place = dwarf_describe_function(type);
    if (!place.line)
        place = dwarf_describe_function(call_operator);
    return pack_ids(place.line, place.column);
}

/* The lambdas of a scope are numbered in the order of the source, which their entries do not keep. */
static unsigned closure_number(struct dwarf_ref type, struct dwarf_ref call_operator)
{
    const struct unit_index *index = dwarf_unit_index(type.unit);
    const struct scope *outer = dwarf_enclosing_scope(type), *end = index->scopes.items + index->scopes.count;
    uint32_t parent = outer ? (uint32_t)(outer - index->scopes.items) + 1 : 0;
    uint64_t position = source_position(type, call_operator);
    unsigned number = 1;
    for (const struct scope *scope = index->scopes.items + parent; scope < end && (!outer || scope->start < outer->end);
         scope++) {
        if (scope->parent != parent || !scope->is_unnamed_class)
            continue;
        struct dwarf_ref other = {type.unit, type.unit->offset + scope->start},
                         its_operator = find_call_operator(other);
        uint64_t its_position = source_position(other, its_operator);
        number +=
            its_operator.unit && (its_position != position ? its_position < position : other.offset < type.offset);
    }
    return number;
}

static void name_closure_briefly(struct dwarf_ref type, struct dwarf_ref call_operator, struct buffer *out)
{
    buffer_printf(out, "{lambda#%u}", closure_number(type, call_operator));
}

static void append_base_type(struct slice name, struct buffer *out)
{
    static const char *const spellings[][2] = {
        {"long int", "long"},           {"long unsigned int", "unsigned long"},
        {"short int", "short"},         {"short unsigned int", "unsigned short"},
        {"long long int", "long long"}, {"long long unsigned int", "unsigned long long"},
    };
    for (size_t i = 0; i < ARRAY_COUNT(spellings); i++)
        if (slice_is(name, spellings[i][0]))
            name = slice_from_string(spellings[i][1]);
    buffer_append_slice(out, name);
}

/* What a type that modifies another adds after it; NULL for any other type. */
static const char *modifier_text(uint32_t tag, bool is_outermost)
{
    switch (tag) {
    case DW_TAG_pointer_type:
        return "*";
    case DW_TAG_reference_type:
        return "&";
    case DW_TAG_rvalue_reference_type:
        return "&&";
    case DW_TAG_const_type:
        return is_outermost ? "" : " const";
    case DW_TAG_volatile_type:
        return is_outermost ? "" : " volatile";
    case DW_TAG_array_type:
        return " []";
    case DW_TAG_subroutine_type:
        return " ()";
    case DW_TAG_ptr_to_member_type:
        return " ::*";
    case DW_TAG_typedef:
    case DW_TAG_restrict_type:
        return "";
    default:
        return NULL;
    }
}

static void append_type(struct dwarf_ref type, struct buffer *out)
{
    const char *modifiers[MAX_TYPE_LINKS];
    size_t count = 0;
    struct dwarf_entry entry;
    for (size_t link = 0; link < MAX_TYPE_LINKS; link++) {
        dwarf_entry_at(type, &entry);
        const char *modifier = modifier_text(entry.tag, !count);
        if (!modifier)
            break;
        if (modifier[0])
            modifiers[count++] = modifier;
        type = dwarf_entry_ref(&entry, FIELD_TYPE);
    }
    if (!type.unit)
        buffer_append_string(out, "void");
    else if (entry.tag == DW_TAG_base_type)
        append_base_type(dwarf_entry_string(&entry, FIELD_NAME), out);
    else
        append_scopes(type, name_closure_briefly, out);
    while (count--)
        buffer_append_string(out, modifiers[count]);
}

static void append_parameters(struct dwarf_ref declaration, struct buffer *out)
{
    struct dwarf_entry entry;
    struct cursor children = dwarf_entry_at(declaration, &entry);
    size_t count = 0;
    buffer_append_char(out, '(');
    if (entry.has_children)
        for (struct dwarf_ref child; count < MAX_PARAMETERS && next_child(declaration.unit, &children, &child);) {
            dwarf_entry_at(child, &entry);
            if (entry.tag != DW_TAG_formal_parameter || dwarf_entry_number(&entry, FIELD_ARTIFICIAL))
                continue;
            if (count++)
                buffer_append_string(out, ", ");
            append_type(dwarf_entry_ref(&entry, FIELD_TYPE), out);
        }
    buffer_append_char(out, ')');
}

static void name_closure_in_full(struct dwarf_ref type, struct dwarf_ref call_operator, struct buffer *out)
{
    buffer_append_string(out, "{lambda");
    append_parameters(call_operator, out);
    buffer_printf(out, "#%u}", closure_number(type, call_operator));
}

void dwarf_append_qualified_name(struct dwarf_ref declaration, struct buffer *out)
{
    append_scopes(declaration, name_closure_in_full, out);
}

void dwarf_append_overload(struct dwarf_ref function, struct buffer *out)
{
    uint32_t language = function.unit->language;
    if (language == DW_LANG_C_plus_plus || language == DW_LANG_C_plus_plus_03 || language == DW_LANG_C_plus_plus_11 ||
        language == DW_LANG_C_plus_plus_14)
        append_parameters(dwarf_describe_function(function).declaration, out);
}
