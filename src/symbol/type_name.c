/* Comparing the name of a type as a programmer writes it with the name that a compiler gave it. */
#include "symbol/type.h"

#include "base/map.h"

#include <string.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

static size_t without_spaces(const char *text, size_t length)
{
    while (length > 0 && text[length - 1] == ' ')
        length--;
    return length;
}

static bool take_exactly(const char *text, size_t *length, const char *word, size_t size)
{
    const size_t end = without_spaces(text, *length);
    if (end < size || memcmp(text + end - size, word, size) != 0)
        return false;
    *length = without_spaces(text, end - size);
    return true;
}

/* 0 for "int", which goes without saying in "unsigned int" and the like. A number loses its "UL". */
static uint64_t hash_word(const char *word, size_t size)
{
    if (size == 3 && memcmp(word, "int", 3) == 0)
        return 0;
    const size_t digits = strspn(word, "0123456789");
    return psc_hash_bytes(word, digits ? digits : size);
}

/* The order of adjacent words is left out, so that "long unsigned int" is "unsigned long". */
static uint64_t hash_arguments(const char *at, const char *end)
{
    uint64_t hash = 0, words = 0;
    while (at < end) {
        const size_t size = strspn(at, WORD_CHARACTERS);
        if (size > 0) {
            words += hash_word(at, size);
        } else if (*at != ' ') {
            hash = (hash + words) * 0x9e3779b97f4a7c15 + (uint8_t)*at;
            words = 0;
        }
        at += size ? size : 1;
    }
    return hash;
}

/* Where the template arguments start that `text` ends in, or `length` if there are none. */
static size_t find_arguments(const char *text, size_t length)
{
    size_t depth = 0;
    for (size_t at = length; at-- > 0 && (depth > 0 || text[at] == '>');) {
        depth += text[at] == '>';
        if (text[at] == '<' && --depth == 0)
            return at;
    }
    return length;
}

bool psc_type_name_take(const char *text, size_t *length, const char *name)
{
    const size_t end = without_spaces(text, *length), arguments = find_arguments(text, end);
    const size_t stem = strcspn(name, "<");
    size_t rest = arguments;
    if (!take_exactly(text, &rest, name, stem))
        return false;
    if (arguments < end &&
        hash_arguments(text + arguments, text + end) != hash_arguments(name + stem, name + strlen(name)))
        return false;
    *length = rest;
    return true;
}

static void replace_all(char *name, const char *text, const char *shorter)
{
    const size_t size = strlen(text), new_size = strlen(shorter);
    for (char *at = name; (at = strstr(at, text));) {
        memmove(at + new_size, at + size, strlen(at + size) + 1);
        memcpy(at, shorter, new_size); /* NOLINT(bugprone-not-null-terminated-result): the rest follows */
    }
}

/* Removes each template argument that starts with `start`, which includes the comma before it. */
static void drop_arguments(char *name, const char *start)
{
    for (char *at = name; (at = strstr(at, start));) {
        char *end = at + 1;
        for (int depth = 0; *end && (depth > 0 || (*end != ',' && *end != '>')); end++)
            depth += (*end == '<') - (*end == '>');
        memmove(at, end, strlen(end) + 1);
    }
}

/* Abseil puts its version into an inline namespace: absl::lts_20230802::, absl::debian3::. */
static void drop_abseil_versions(char *name)
{
    for (char *at = name; (at = strstr(at, "absl::"));) {
        at += strlen("absl::");
        const size_t size = strspn(at, WORD_CHARACTERS);
        if ((strncmp(at, "lts_", 4) == 0 || strncmp(at, "debian", 6) == 0) &&
            strncmp(at + size, "::", 2) == 0)
            memmove(at, at + size + 2, strlen(at + size + 2) + 1);
    }
}

void psc_type_name_shorten(char *name)
{
    static const char *const namespaces[] = {"__cxx11::",       "__1::",
                                             "__detail::",      "container_internal::",
                                             "hash_internal::", "(anonymous namespace)::"};
    static const char *const defaults[] = {", std::allocator<",
                                           ", std::char_traits<",
                                           ", std::less<",
                                           ", std::hash<",
                                           ", std::equal_to<",
                                           ", absl::Hash<",
                                           ", std::default_delete<",
                                           ", absl::StringHash",
                                           ", absl::StringEq",
                                           ", std::_Select1st",
                                           ", std::_Identity",
                                           ", (__gnu_cxx::_Lock_policy)",
                                           ", __gnu_cxx::_S_atomic",
                                           ", std::_Mod_range_hashing",
                                           ", std::_Default_ranged_hash",
                                           ", std::_Prime_rehash_policy",
                                           ", std::_Hashtable_traits<"};
    static const char *const spellings[][2] = {
        {" >", ">"},
        {"<(__gnu_cxx::_Lock_policy)2>", ""},
        {"<__gnu_cxx::_S_atomic>", ""},
        {"std::basic_string<char>", "std::string"},
        {"std::basic_string_view<char>", "std::string_view"},
        {"long long unsigned int", "unsigned long long"},
        {"long unsigned int", "unsigned long"},
        {"short unsigned int", "unsigned short"},
        {"long int", "long"},
        {"short int", "short"},
    };
    drop_abseil_versions(name);
    for (size_t i = 0; i < PSC_COUNT_OF(namespaces); i++)
        replace_all(name, namespaces[i], "");
    for (size_t i = 0; i < PSC_COUNT_OF(defaults); i++)
        drop_arguments(name, defaults[i]);
    for (size_t i = 0; i < PSC_COUNT_OF(spellings); i++)
        replace_all(name, spellings[i][0], spellings[i][1]);
}
