// Code for made-up samples to fall on. It never runs.
#include <string>
#include <vector>

namespace storage::engine {
template <class Key, class Value> struct ordered_index {
    void insert_or_assign(const Key &, const Value &) {}
};
template struct ordered_index<std::vector<std::string>, std::vector<std::vector<std::string>>>;
} // namespace storage::engine

struct tally {
    int hits, misses;
    long total;
};

// With optimization, the first instruction of each is its access.
extern "C" [[gnu::optimize("O2")]] void hit(tally *counts)
{
    counts->hits = 1;
}

extern "C" [[gnu::optimize("O2")]] void miss(tally *counts)
{
    counts->misses = 1;
}

extern "C" void parse() {}
extern "C" void parse_number() {}
extern "C" void odd_name() {}
extern "C" void walk() {}

extern "C" void solve()
{ // a trade secret
}

int main() {}
