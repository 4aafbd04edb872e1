// Counting, sampling to CSV and analyzing memory accesses, from C++. It runs with and without a PMU.
#include <perfscope/perfscope.hpp>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <random>
#include <vector>

struct Node {
    Node *next;
    char payload[120];
};

static void walk(const std::vector<Node> &nodes)
{
    const Node *node = nodes.data();
    for (size_t step = 0; step < 2 * nodes.size(); step++)
        node = node->next;
    asm volatile("" : : "r"(node));
}

static void count(const std::vector<Node> &nodes)
{
    auto counter = perfscope::counter{perfscope::keep_going()};
    counter.add({"instructions", "cycles", "cycles-per-instruction", "task-clock"});
    counter.open();

    counter.start();
    walk(nodes);
    counter.stop();

    const auto result = counter.result(2.0 * nodes.size());
    if (const auto cycles = result.value("cycles"))
        std::cout << "A step took " << *cycles << " cycles\n";
    for (auto [name, value] : result)
        std::cout << name << " per step: " << value << '\n';
    std::cout << result.to_string() << '\n';
    result.write("results.csv");
    result.write("results.json");
    counter.close();
}

static void sample(const std::vector<Node> &nodes)
{
    auto sampler = perfscope::sampler{};
    const bool has_cycles = perfscope::catalog{}.can_count("cycles");
    sampler.trigger(has_cycles ? "cycles" : "cpu-clock", perfscope::period(250'000));
    sampler.values(PSC_TIMESTAMP | PSC_LOGICAL_INSTRUCTION_POINTER);
    sampler.add_values(PSC_CPU_ID);

    sampler.start();
    walk(nodes);
    sampler.stop();

    const auto samples = sampler.result();
    samples.write("samples.csv", perfscope::csv(';', '|'));
    for (const auto &warning : samples.warnings())
        std::cerr << "warning: " << warning << '\n';
    sampler.close();
}

static void analyze(const std::vector<Node> &nodes)
{
    auto analyzer = perfscope::analyzer{};

    // Without these three lines, annotate() takes the layout from the debug information.
    auto layout = analyzer.add_type("Node", sizeof(Node));
    layout.add("next", sizeof(Node *));
    layout.add("payload", sizeof(Node::payload));

    analyzer.annotate("Node", nodes.data(), nodes.size());

    // The trigger "memory" is Intel's PEBS, AMD's IBS or a timer, and asks for the values that it needs.
    auto sampler = perfscope::sampler{};
    sampler.trigger("memory");
    if (perfscope::this_host().has_ibs_op)
        sampler.add_values(PSC_DATA_TLB_LATENCY | PSC_MHB_ALLOCATIONS);

    sampler.start();
    walk(nodes);
    sampler.stop();

    const auto report = analyzer.map(sampler.result());
    std::cout << report.to_string();
    report.write("node.csv", perfscope::only("Node"));
    report.write("memory.json");
}

int main()
{
    std::vector<Node> nodes(1 << 19);
    std::vector<size_t> order(nodes.size());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::mt19937{});
    for (size_t i = 0; i < order.size(); i++)
        nodes[order[i]].next = &nodes[order[(i + 1) % order.size()]];

    try {
        const perfscope::region whole_run("walkthroughs");
        count(nodes);
        sample(nodes);
        analyze(nodes);
    } catch (const std::exception &failure) {
        std::cerr << failure.what() << '\n';
        return 1;
    }
}
