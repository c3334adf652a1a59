#include <stdio.h>
typedef unsigned int wint_t;
typedef struct { int __words[2]; } mbstate_t;
