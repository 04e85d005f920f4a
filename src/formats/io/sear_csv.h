/* The columns that sear's own CSV starts with. One for each metric follows, titled "NAME (UNIT)". */
#pragma once

#define SEAR_CSV_HEADER "function,module,file,line,thread,process,pid,tid,stack"

enum sear_csv_column {
    SEAR_CSV_FUNCTION,
    SEAR_CSV_MODULE,
    SEAR_CSV_FILE,
    SEAR_CSV_LINE,
    SEAR_CSV_THREAD,
    SEAR_CSV_PROCESS,
    SEAR_CSV_PID,
    SEAR_CSV_TID,
    SEAR_CSV_STACK,
    SEAR_CSV_FIRST_METRIC
};
