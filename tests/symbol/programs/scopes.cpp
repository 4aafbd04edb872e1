// Inlined functions that gcc gives no mangled name.
#include "burn.h"

namespace {
struct Reader {
    INLINE void operator()() { BURN(30) }
};
struct Writer {
    void operator()();
};
INLINE void Writer::operator()()
{
    BURN(30)
}
} // namespace

KEEP void both()
{
    Reader()();
    Writer()();
    [&]() __attribute__((always_inline)){BURN(30)}();
}

int main()
{
    both();
}
