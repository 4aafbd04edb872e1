/** @file
 * The names of output files, and showing a name that somebody else chose.
 */
#ifndef PERFSCOPE_PATH_H
#define PERFSCOPE_PATH_H

#include <perfscope/output.h>

PSC_BEGIN_API

/** The format that a file's extension names, such as `.csv`, or PSC_FORMAT_DEFAULT for any other. */
psc_format psc_format_of_path(const char *path);

/**
 * A file name for this process: `%h` becomes the host's name, `%p` the process id, `%r` the MPI rank
 * (0 without MPI) and `%%` a percent sign. Release it with free().
 */
char *psc_path_expand(const char *pattern);

/** Make `text` safe to print: control and direction characters other than newline become '?'. */
void psc_text_make_plain(char *text);

PSC_END_API

#endif
