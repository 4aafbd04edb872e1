#include "base/utf8.h"

#include <string.h>

size_t psc_utf8_decode(const char *text, uint32_t *code)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] >= 0x80 && (bytes[0] < 0xc2 || bytes[0] > 0xf4))
        return 0;
    const size_t length = bytes[0] < 0x80 ? 1 : bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    uint32_t value = length == 1 ? bytes[0] : bytes[0] & 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    const bool is_surrogate = value >= 0xd800 && value < 0xe000;
    const bool is_barred_from_xml = value == 0xfffe || value == 0xffff;
    if (value < lowest[length] || value > 0x10ffff || is_surrogate || is_barred_from_xml)
        return 0;
    if (code)
        *code = value;
    return length;
}

bool psc_is_control(uint32_t code)
{
    if (code < 0xa0)
        return code < ' ' || code >= 0x7f;
    return code == 0x061c || code == 0x200e || code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void psc_hide_controls(char *text, bool keeps_newlines)
{
    char *out = text;
    while (*text) {
        uint32_t code = 0;
        const size_t length = psc_utf8_decode(text, &code);
        if (psc_is_control(code) && !(keeps_newlines && code == '\n'))
            *out++ = '?';
        else
            out = (char *)memmove(out, text, length) + length;
        text += length ? length : 1;
    }
    *out = '\0';
}
