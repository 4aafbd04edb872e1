/* Checks the text of a tracepoint's format. libtraceevent crashes on some damage that it could refuse. */
#ifndef PSC_EXPORT_TRACEPOINT_FORMAT_H
#define PSC_EXPORT_TRACEPOINT_FORMAT_H

#include <stddef.h>

/* How much of `format` is safe to parse: all, its fields without the print format, or nothing. */
size_t psc_sound_format_length(const char *format);

#endif
