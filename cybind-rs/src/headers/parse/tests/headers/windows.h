#ifdef _WIN32
typedef __int64 offset;
typedef short handle;
#define SEPARATOR '\\'
#else
typedef long offset;
typedef int handle;
#define SEPARATOR '/'
#endif

struct longs { char c; long l; offset at; };
struct bits { char a : 2; int b : 2; };
struct forked {
#ifdef _WIN32
    void *event;
#endif
    int descriptor;
};

#define LONGS_SIZE sizeof(struct longs)
#define ALL_BITS (~0UL)
#define BIG 0x100000000
