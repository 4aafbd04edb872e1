/* Stepping through text that claims to be UTF-8. */
#ifndef PSC_BASE_UTF8_H
#define PSC_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PSC_REPLACEMENT_CHARACTER "\xef\xbf\xbd"

/* The length of the character that `text` starts with, or 0 if that is not UTF-8. `code` may be NULL. */
size_t psc_utf8_decode(const char *text, uint32_t *code);

/* Whether a character can steer a terminal: the controls, and those that change the direction of text. */
bool psc_is_control(uint32_t code);

/* Turns those, and bytes that are not UTF-8, into '?'. */
void psc_hide_controls(char *text, bool keeps_newlines);

#endif
