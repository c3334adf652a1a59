#include "toy.h"

const char *toy_version(void) { return TOY_VERSION; }

double toy_get(float scale, struct toy_info *info) {
    *info = (struct toy_info){.count = 7, .parts = {{.x = 10}, {.x = 20}}};
    return scale * 2;
}
