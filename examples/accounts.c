/*
 * An ordinary program with a badly laid out struct. It knows nothing of perfscope:
 *
 *     cc -O2 -g accounts.c -o accounts
 *     perfscope memory -- ./accounts
 *
 * With -DREORDERED it has the layout that the report advises.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef REORDERED
struct account {
    uint64_t id;
    char owner[56];
    char address[64];
    struct account *next;
    char notes[112];
    int64_t balance;
};
#else
struct account {
    uint64_t id;
    struct account *next;
    int64_t balance;
    char owner[56];
    char address[64];
    char notes[112];
};
#endif

enum { ACCOUNTS = 1 << 18, BUCKETS = 1 << 15, PAYMENTS = 2000000 };

static struct account *buckets[BUCKETS];

static uint64_t hash(uint64_t number)
{
    number = (number + 1) * 0x9e3779b97f4a7c15;
    return (number ^ number >> 32) * 0xbf58476d1ce4e5b9 >> 32;
}

static struct account *find(uint64_t id)
{
    struct account *account = buckets[hash(id) % BUCKETS];
    while (account->id != id)
        account = account->next;
    return account;
}

int main(void)
{
    struct account *accounts = aligned_alloc(64, ACCOUNTS * sizeof *accounts);
    if (!accounts)
        return 1;
    for (uint64_t id = 0; id < ACCOUNTS; id++) {
        struct account **bucket = &buckets[hash(id) % BUCKETS];
        accounts[id] = (struct account){.id = id, .next = *bucket, .balance = 100};
        *bucket = &accounts[id];
    }

    int64_t paid = 0;
    for (int i = 0; i < PAYMENTS; i++) {
        struct account *payer = find(hash((uint64_t)(i + paid)) % ACCOUNTS);
        paid += payer->balance-- > 0;
    }
    printf("%lld payments\n", (long long)paid);
    free(accounts);
    return 0;
}
