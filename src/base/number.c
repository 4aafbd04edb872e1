#include "base/number.h"

#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "digits are assembled in little-endian words");

#define EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* The eight digits of a value below 10^8, one a byte, the first in the lowest. */
static inline uint64_t spread_decimal(uint64_t value)
{
    const uint64_t fours = value / 10000 | (value % 10000) << 32;
    const uint64_t high_pairs = (fours * 10486 >> 20) & 0x0000007f0000007f; /* each half / 100 */
    const uint64_t pairs = high_pairs | (fours - 100 * high_pairs) << 16;
    const uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000f; /* each quarter / 10 */
    return tens | (pairs - 10 * tens) << 8;
}

/* Writes spread digits, after dropping the first `skip`. */
static char *put_digits(char *out, uint64_t digits, int skip)
{
    const uint64_t text = (digits + EACH_BYTE('0')) >> 8 * skip;
    memcpy(out, &text, sizeof text);
    return out + sizeof text - skip;
}

static char *put_without_leading_zeros(char *out, uint64_t digits)
{
    return put_digits(out, digits, __builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

/* Every timestamp of a CSV ends in one. The four lookups do not wait for each other. */
char *psc_put_digit_block(char *out, uint64_t value)
{
    static const char pairs[] =
        "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
        "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
        "8081828384858687888990919293949596979899";
    const size_t high = (uint32_t)value / 10000, low = (uint32_t)value % 10000;
    const size_t first = (uint32_t)high / 100, third = (uint32_t)low / 100;
    memcpy(out, pairs + 2 * first, 2);
    memcpy(out + 2, pairs + 2 * (high - 100 * first), 2);
    memcpy(out + 4, pairs + 2 * third, 2);
    memcpy(out + 6, pairs + 2 * (low - 100 * third), 2);
    return out + 8;
}

char *psc_put_decimal(char *out, uint64_t value)
{
    const uint64_t block = PSC_DIGIT_BLOCK;
    if (value < block)
        return put_without_leading_zeros(out, spread_decimal(value));
    if (value < block * block) {
        out = put_without_leading_zeros(out, spread_decimal(value / block));
    } else {
        out = put_without_leading_zeros(out, spread_decimal(value / block / block));
        out = put_digits(out, spread_decimal(value / block % block), 0);
    }
    return put_digits(out, spread_decimal(value % block), 0);
}

/* All sixteen digits at once, in a vector register. */
char *psc_put_hex(char *out, uint64_t value)
{
    typedef uint8_t bytes __attribute__((vector_size(8)));
    typedef uint16_t pairs __attribute__((vector_size(16)));
    typedef int8_t digits __attribute__((vector_size(16)));

    const int leading_zeros = __builtin_clzll(value | 1) / 4;
    const pairs wide = __builtin_convertvector((bytes)__builtin_bswap64(value << 4 * leading_zeros), pairs);
    const digits numbers = (digits)(wide >> 4 | (wide & 15) << 8);
    const digits text = numbers + '0' + ((numbers > 9) & ('a' - '0' - 10));
    out[0] = '0';
    out[1] = 'x';
    memcpy(out + 2, &text, sizeof text);
    return out + 2 + sizeof text - leading_zeros;
}

char *psc_put_double(char *out, double value)
{
    if (value >= 0 && value < 0x1p64 && value == (double)(uint64_t)value)
        return psc_put_decimal(out, (uint64_t)value);
    for (int digits = 15;; digits++) {
        const int length = psc_snprintf(out, PSC_NUMBER_SIZE, "%.*g", digits, value);
        if (digits == 17 || psc_strtod(out, NULL) == value)
            return out + length;
    }
}

/* The C library keeps this locale in static memory, so getting it cannot fail and needs no free. */
static locale_t c_locale(void)
{
    return newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

int psc_vsnprintf(char *out, size_t size, const char *format, va_list arguments)
{
    const locale_t previous = uselocale(c_locale());
    const int length = vsnprintf(out, size, format, arguments);
    uselocale(previous);
    return length;
}

int psc_snprintf(char *out, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const int length = psc_vsnprintf(out, size, format, arguments);
    va_end(arguments);
    return length;
}

double psc_strtod(const char *text, char **end)
{
    return strtod_l(text, end, c_locale());
}

bool psc_scan_u64(const char **text, uint64_t *value)
{
    const char *start = *text;
    if (*start < '0' || *start > '9')
        return false;

    const bool is_hex = start[0] == '0' && (start[1] == 'x' || start[1] == 'X');
    char *end;
    errno = 0;
    *value = strtoull(start, &end, is_hex ? 16 : 10);
    if (errno != 0)
        return false;
    *text = end;
    return true;
}

bool psc_parse_u64(const char *text, uint64_t *value)
{
    return psc_scan_u64(&text, value) && *text == '\0';
}
