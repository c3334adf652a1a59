#include <arpa/inet.h>
#include <assert.h>
#include <ctype.h>
#include <endian.h>
#include <errno.h>
#include <float.h>
#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdalign.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/types.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>
#include <stddef.h>

struct every_type {
    size_t m0; ptrdiff_t m1; wchar_t m2; max_align_t m3; int8_t m4; uint8_t m5; int16_t m6;
    uint16_t m7; int32_t m8; uint32_t m9; int64_t m10; uint64_t m11; int_least8_t m12;
    int_fast8_t m13; uint_least8_t m14; uint_fast8_t m15; int_least16_t m16; int_fast16_t m17;
    uint_least16_t m18; uint_fast16_t m19; int_least32_t m20; int_fast32_t m21; uint_least32_t m22;
    uint_fast32_t m23; int_least64_t m24; int_fast64_t m25; uint_least64_t m26; uint_fast64_t m27;
    intptr_t m28; uintptr_t m29; intmax_t m30; uintmax_t m31; ssize_t m32; off_t m33; off64_t m34;
    loff_t m35; time_t m36; clock_t m37; suseconds_t m38; blksize_t m39; blkcnt_t m40;
    clockid_t m41; pid_t m42; key_t m43; id_t m44; uid_t m45; gid_t m46; mode_t m47; useconds_t m48;
    dev_t m49; ino_t m50; nlink_t m51; pthread_t m52; caddr_t m53; u_char m54; u_short m55;
    u_int m56; u_long m57; u_int8_t m58; u_int16_t m59; u_int32_t m60; u_int64_t m61; fd_set m62;
    socklen_t m63; sa_family_t m64; in_port_t m65; in_addr_t m66; pthread_key_t m67;
    pthread_once_t m68; pthread_attr_t m69; pthread_mutex_t m70; pthread_cond_t m71;
    pthread_rwlock_t m72; wint_t m73; mbstate_t m74; jmp_buf m75; struct timespec m76;
    struct tm m77; struct timeval m78; struct iovec m79; struct sockaddr m80;
    struct sockaddr_storage m81; struct in_addr m82; struct in6_addr m83; struct sockaddr_in m84;
    struct sockaddr_in6 m85;
    sig_atomic_t flag; sigset_t signals;
};

#define MY_INT8_MAX INT8_MAX
#define MY_INT16_MAX INT16_MAX
#define MY_INT32_MAX INT32_MAX
#define MY_INT64_MAX INT64_MAX
#define MY_UINT8_MAX UINT8_MAX
#define MY_UINT16_MAX UINT16_MAX
#define MY_UINT32_MAX UINT32_MAX
#define MY_UINT64_MAX UINT64_MAX
#define MY_INT8_MIN INT8_MIN
#define MY_INT16_MIN INT16_MIN
#define MY_INT32_MIN INT32_MIN
#define MY_INT64_MIN INT64_MIN
#define MY_INTPTR_MIN INTPTR_MIN
#define MY_INTPTR_MAX INTPTR_MAX
#define MY_INTMAX_MIN INTMAX_MIN
#define MY_INTMAX_MAX INTMAX_MAX
#define MY_PTRDIFF_MIN PTRDIFF_MIN
#define MY_PTRDIFF_MAX PTRDIFF_MAX
#define MY_UINTPTR_MAX UINTPTR_MAX
#define MY_UINTMAX_MAX UINTMAX_MAX
#define MY_SIZE_MAX SIZE_MAX
#define MY_CHAR_BIT CHAR_BIT
#define MY_SCHAR_MIN SCHAR_MIN
#define MY_SCHAR_MAX SCHAR_MAX
#define MY_UCHAR_MAX UCHAR_MAX
#define MY_CHAR_MIN CHAR_MIN
#define MY_CHAR_MAX CHAR_MAX
#define MY_SHRT_MIN SHRT_MIN
#define MY_SHRT_MAX SHRT_MAX
#define MY_USHRT_MAX USHRT_MAX
#define MY_INT_MIN INT_MIN
#define MY_INT_MAX INT_MAX
#define MY_UINT_MAX UINT_MAX
#define MY_LONG_MIN LONG_MIN
#define MY_LONG_MAX LONG_MAX
#define MY_ULONG_MAX ULONG_MAX
#define MY_LLONG_MIN LLONG_MIN
#define MY_LLONG_MAX LLONG_MAX
#define MY_ULLONG_MAX ULLONG_MAX
#define MY_SSIZE_MAX SSIZE_MAX
#define MY_NAME_MAX NAME_MAX
#define MY_PATH_MAX PATH_MAX
#define MY_FLT_RADIX FLT_RADIX
#define MY_FLT_MANT_DIG FLT_MANT_DIG
#define MY_FLT_DIG FLT_DIG
#define MY_FLT_EPSILON FLT_EPSILON
#define MY_FLT_MIN FLT_MIN
#define MY_FLT_MAX FLT_MAX
#define MY_DBL_MANT_DIG DBL_MANT_DIG
#define MY_DBL_DIG DBL_DIG
#define MY_DBL_EPSILON DBL_EPSILON
#define MY_DBL_MIN DBL_MIN
#define MY_DBL_MAX DBL_MAX
#define MY_EOF EOF
#define MY_BUFSIZ BUFSIZ
#define MY_FILENAME_MAX FILENAME_MAX
#define MY_SEEK_SET SEEK_SET
#define MY_SEEK_CUR SEEK_CUR
#define MY_SEEK_END SEEK_END
#define MY_INET_ADDRSTRLEN INET_ADDRSTRLEN
#define MY_INET6_ADDRSTRLEN INET6_ADDRSTRLEN
#define MY_BYTE_ORDER BYTE_ORDER
