#include <stdarg.h>
#include <sys/types.h>
typedef struct FILE FILE;
#define EOF (-1)
#define BUFSIZ 8192
#define FILENAME_MAX 4096
#define SEEK_SET 0
#define SEEK_CUR 1
#define SEEK_END 2
