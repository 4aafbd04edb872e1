/* As patterns.c, for C++. Only the types that are not the library's are listed. */
#include <vector>

#define SAMPLED extern "C" __attribute__((noinline))

struct Point {
    double x, y;
};

struct Body {
    Point place;
    long hits;
    std::vector<int> links;
};

static __attribute__((noinline)) void move(Point &point)
{
    point.x += 1;
}

/* in_a_vector: weights[] */
SAMPLED double in_a_vector(const std::vector<double> &weights, long i)
{
    return weights[i];
}

/* in_a_vector_of_vectors: grid[][] */
SAMPLED float in_a_vector_of_vectors(const std::vector<std::vector<float>> &grid, long i, long j)
{
    return grid[i][j];
}

/* in_a_members_vector: Body/links Body.links[] */
SAMPLED int in_a_members_vector(const Body &body, long i)
{
    return body.links[i];
}

/* passed_by_value: Body/hits */
SAMPLED long passed_by_value(Body body)
{
    return body.hits;
}

/* across_a_call_that_keeps_registers: Body/hits */
SAMPLED long across_a_call_that_keeps_registers(std::vector<Body> &bodies, long count)
{
    long sum = 0;
    for (long i = 0; i < count; i++) {
        move(bodies[i * 7 & 1023].place);
        sum += bodies[i * 13 & 1023].hits;
    }
    return sum;
}
