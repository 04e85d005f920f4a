/* The text of `sear doctor`. */
#pragma once

#include "binary/search/debug_search.h"
#include "linux/permissions/permissions_check.h"

struct doctor_report {
    struct buffer text;
    bool color;
    unsigned width; /* 0 for no limit */
};

/* A verdict. `finding` may hold foreign text. */
void doctor_add_verdict(struct doctor_report *report, bool is_good, const char *title, const char *finding);

/* Under a verdict: a sentence, which is wrapped; or a command, which is not, so that it can be copied. */
void doctor_add_remark(struct doctor_report *report, const char *text);
void doctor_add_fix(struct doctor_report *report, const char *label, const char *command);

void doctor_add_machine(struct doctor_report *report, const struct machine *machine);
void doctor_add_binary(struct doctor_report *report, struct elf_image *image, const struct debug_search *search);
