/* Loads plugin.so after it has run for a while, and is then called from there. */
#include "burn.h"

#include <dlfcn.h>

static KEEP void callback(void)
{
    BURN(40)
}

int main(void)
{
    BURN(5)
    void (*entry)(void (*)(void)) = dlsym(dlopen("./plugin.so", RTLD_NOW), "plugin_entry");
    entry(callback);
    return 0;
}
