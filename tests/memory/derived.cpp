// A class whose layout can be improved. With -DADVISED='"FILE"', the declaration in that file takes its
// place.
#include "running.h"

#include <array>
#include <atomic>
#include <string>
#include <vector>

struct Entity {
    virtual ~Entity() = default;
    uint64_t id = 0;
};

#ifdef ADVISED
#include ADVISED
#else
struct node : Entity {
    std::string name;
    std::vector<int> history;
    std::array<char, 120> notes;
    uint64_t price;
    std::array<char, 120> address;
    uint64_t quantity;
    std::array<char, 56> more;
};
#endif

enum { COUNT = 1 << 17 };

static const node *nodes;
static volatile uint64_t sink;

#ifdef ATOMICS
alignas(64) static std::atomic<uint64_t> counts[2];
#endif

int main()
{
#ifdef ATOMICS
    run_together([](uint64_t) { counts[0]++; }, [](uint64_t) { counts[1]++; });
    return 0;
#endif
    nodes = new (fresh_memory(COUNT * sizeof(node))) node[COUNT];
    run_alone([](uint64_t turn) {
        const node &chosen = nodes[mix(turn) % COUNT];
        sink = chosen.id + chosen.price * chosen.quantity;
    });
}
