#include "spin.h"

void in_plugin(void)
{
    spin(0.1);
}
