#include <sys/types.h>
typedef int sig_atomic_t;
typedef struct { unsigned long __words[16]; } sigset_t;
