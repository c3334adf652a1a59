#include <stddef.h>
#include <stdint.h>
#include <endian.h>
#include <sys/cdefs.h>
typedef int64_t ssize_t;
typedef long off_t;
typedef int64_t off64_t;
typedef int64_t loff_t;
typedef int64_t time_t;
typedef long clock_t;
typedef long suseconds_t;
typedef long blksize_t;
typedef long blkcnt_t;
typedef int clockid_t;
typedef int pid_t;
typedef int key_t;
typedef unsigned int id_t;
typedef unsigned int uid_t;
typedef unsigned int gid_t;
typedef unsigned int mode_t;
typedef unsigned int useconds_t;
typedef unsigned long dev_t;
typedef unsigned long ino_t;
typedef unsigned long nlink_t;
typedef unsigned long pthread_t;
typedef char *caddr_t;
typedef unsigned char u_char;
typedef unsigned short u_short;
typedef unsigned int u_int;
typedef unsigned long u_long;
typedef uint8_t u_int8_t;
typedef uint16_t u_int16_t;
typedef uint32_t u_int32_t;
typedef uint64_t u_int64_t;
