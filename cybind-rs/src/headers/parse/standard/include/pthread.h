#include <time.h>
typedef unsigned int pthread_key_t;
typedef int pthread_once_t;
typedef struct { long __words[7]; } pthread_attr_t;
typedef struct { long __words[5]; } pthread_mutex_t;
typedef struct { long __words[6]; } pthread_cond_t;
typedef struct { long __words[7]; } pthread_rwlock_t;
