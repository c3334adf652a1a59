#include <stdio.h>
#include <time.h>
#include "other.h"

int dump(context from, FILE *to, const struct timespec *until);
#define TWICE_THE_SIZE (2 * OTHER_SIZE)
#define FAILED OTHER_BAD
