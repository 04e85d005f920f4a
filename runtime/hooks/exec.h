/* Stands in for the exec family, so that every program starts as it would without us. */
#pragma once

/* As execve(). */
int exec_program(const char *path, char *const *arguments, char *const *environment);
