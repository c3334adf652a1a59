#include <time.h>
struct timeval { long tv_sec; suseconds_t tv_usec; };
typedef struct { long fds_bits[16]; } fd_set;
