/*
 * An ordinary program with a badly laid out struct. It knows nothing of perfscope:
 *
 *     cc -O2 -g particles.c -o particles
 *     perfscope memory -- ./particles
 *
 * With -DADVISED it has the layout that the report advises.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef ADVISED
struct particle {
    double position;
    char name[56];
    double trail[8];
    double mass;
    char notes[120];
    double charge;
    char source[120];
    double radius;
    char colour[56];
};
#else
struct particle {
    double position;
    double mass;
    double charge;
    double radius;
    char name[56];
    double trail[8];
    char notes[120];
    char source[120];
    char colour[56];
};
#endif

enum { PARTICLES = 1 << 18, PROBES = 80, NEIGHBOURS = 400000 };

static uint64_t random_index(uint64_t seed)
{
    seed = (seed + 1) * 0x9e3779b97f4a7c15;
    return ((seed ^ seed >> 32) * 0xbf58476d1ce4e5b9 >> 32) % PARTICLES;
}

/* The force on a probe from some of the particles. */
static double force_on(uint64_t probe, const struct particle *particles)
{
    double force = 0;
    for (uint64_t i = 0; i < NEIGHBOURS; i++) {
        const struct particle *other = &particles[random_index(probe * NEIGHBOURS + i)];
        const double distance = other->position - (double)probe;
        const double pull = distance * other->mass;
        const double push = distance * other->charge;
        force += pull - push - other->radius;
    }
    return force;
}

int main(void)
{
    struct particle *particles = aligned_alloc(64, PARTICLES * sizeof *particles);
    if (!particles)
        return 1;
    for (int i = 0; i < PARTICLES; i++)
        particles[i] =
            (struct particle){.position = i % 100, .mass = 1 + i % 3, .charge = i % 2, .radius = 1};

    double total = 0;
    for (uint64_t probe = 0; probe < PROBES; probe++)
        total += force_on(probe, particles);
    printf("total force: %.0f\n", total);
    free(particles);
    return 0;
}
