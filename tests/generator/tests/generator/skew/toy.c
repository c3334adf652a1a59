#include "toy.h"

const char *toy_version(void) { return TOY_VERSION; }

double toy_get(float scale, struct toy_info *info) {
    *info = (struct toy_info){.count = 7, .parts = {{.x = 10}, {.x = 20}}};
    return scale * 2;
}

void toy_list(struct toy_info *infos, short count) {
    for (int i = 0; i < count; i++) infos[i] = (struct toy_info){.count = i};
}
