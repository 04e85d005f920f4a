/* Prints the TypeScript types of every view's tables, as the bridge sends them. */
#include <stdio.h>

#include "render/json/report.h"
#include "views/list.h"

static VECTOR(const struct row_type *) wanted;

static const char *name_of(const struct row_type *rows)
{
    vector_for_each (known, &wanted)
        if (*known == rows)
            return rows->name;
    vector_push(&wanted, rows);
    return rows->name;
}

static void print_type(const struct view_column *column)
{
    if (column->choices) {
        for (const char *const *choice = column->choices; *choice; choice++)
            printf("%s'%s'", choice == column->choices ? "" : " | ", *choice);
    } else if (column->type == CELL_TABLE) {
        printf("%s%s", name_of(column->rows), column->rows->shape == SHAPE_LIST ? "[]" : "");
    } else {
        fputs(cell_is_figure(column->type) ? "number" : column->type == CELL_FLAG ? "boolean" : "string", stdout);
    }
}

static void print_rows(const struct row_type *rows)
{
    bool is_map = rows->shape == SHAPE_MAP;
    if (is_map || (rows->columns->key && !*rows->columns->key)) {
        printf("export type %s = %s", rows->name, is_map ? "Record<string, " : "");
        print_type(&rows->columns[is_map]);
        puts(is_map ? ">;" : ";");
        return;
    }
    printf("export interface %s {\n", rows->name);
    for_each_column (column, rows) {
        if (!column_is_data(column, true))
            continue;
        printf("  '%s'%s: ", column->key, column->flags & COLUMN_OPTIONAL ? "?" : "");
        print_type(column);
        puts(column->type == CELL_PLACE ? ";\n  'line': number;" : ";");
    }
    puts("}");
}

int main(void)
{
    puts("// Generated from src/views by tools/view_types.c.\nexport interface Tables {");
    const struct table_type *type;
    CLEANUP(vector_deinit) VECTOR(const struct table_type *) printed = {0};
    for (size_t i = 0; (type = table_type_at(i)); i++) {
        bool is_new = true;
        vector_for_each (earlier, &printed)
            is_new &= *earlier != type;
        vector_push(&printed, type);
        if (is_new)
            printf("  '%s': %s;\n", type->name, name_of(type->rows));
        /* The page can ask for the tables within, also those that do not come with their row. */
        for_each_column (column, type->rows)
            if (column->rows)
                name_of(column->rows);
    }
    puts("}");
    for (size_t i = 0; i < wanted.count; i++)
        print_rows(wanted.items[i]);
    return ferror(stdout);
}
