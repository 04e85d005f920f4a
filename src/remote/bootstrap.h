/* The shell script that starts sear on the host, and the lines that come back before the link begins.
 *
 *     here                                      the host
 *     NAME-FOR-X86 NAME-FOR-ARM, or - for none
 *                                               send CPU gzip|cat     unless it has a sound copy; once for each folder
 *     SENT-SIZE SIZE, and the file
 *                                               ready DIALECT         from sear itself
 */
#pragma once

#include "base/buffer.h"

/* The option with which the script starts the copy. Its value is the name that the copy should have. */
#define BOOTSTRAP_SERVE_OPTION "ssh-serve"

/* Starts each line of ours. The login shell may print anything else. */
#define BOOTSTRAP_MARK "@sear-ssh"

/* For ssh to hand to the login shell. */
extern const char bootstrap_command[];

enum bootstrap_answer {
    BOOTSTRAP_NONE,
    BOOTSTRAP_READY,     /* `detail` is the dialect */
    BOOTSTRAP_SEND,      /* `detail` is the CPU */
    BOOTSTRAP_LACKS,     /* we offered nothing for it: `detail` is the system and the CPU */
    BOOTSTRAP_NO_FOLDER, /* the copy ran in none of those in `detail` */
};

struct bootstrap_line {
    enum bootstrap_answer answer;
    char detail[512];
    bool takes_gzip;
};

/* Takes the next line of ours from `arrived`, if one is whole. What came before it goes to `noise`. Only the end of a
 * long noise is kept. */
struct bootstrap_line bootstrap_take_line(struct buffer *arrived, struct buffer *noise);
