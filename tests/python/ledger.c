/* Takes 300 page faults on one member and 100 on another, each in a function of its own. */
#include <stdlib.h>
#include <sys/prctl.h>

enum { ACCOUNTS = 300, AUDITED = 100, LARGEST_PAGE = 65536 };

struct account {
    long balance;
    char history[LARGEST_PAGE - sizeof(long)];
    long audits;
    char notes[LARGEST_PAGE - sizeof(long)];
};

_Alignas(LARGEST_PAGE) struct account accounts[ACCOUNTS];

__attribute__((noinline)) static void deposit(struct account *account)
{
    account->balance = 1;
}

__attribute__((noinline)) static void audit(struct account *account)
{
    account->audits = 2;
}

int main(void)
{
    if (prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) < 0)
        return EXIT_FAILURE;
    for (size_t i = 0; i < ACCOUNTS; i++)
        deposit(&accounts[i]);
    for (size_t i = 0; i < AUDITED; i++)
        audit(&accounts[i]);
    return 0;
}
