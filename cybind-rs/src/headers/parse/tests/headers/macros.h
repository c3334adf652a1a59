#include <limits.h>
#include <stddef.h>
#include <stdint.h>

typedef struct stream_st *stream;
typedef int device;
typedef enum { MODE_A, MODE_B } mode;
#define MODE_A MODE_A
typedef struct { int version; struct { char c; long l; } inner; } info_v2_t;

#define DECIMAL 42
#define NEGATIVE (-DECIMAL)
#define HIGH 0x80000000
#define ALL_BITS (~0ULL)
#define SIZED UINT64_C(5)
#define LIMIT INT_MIN
#define LETTER 'a'
#define FOURCC 'RIFF'
#define HALF 0.5f
#define THIRD (1 / 3.0)
#define HEX_FLOAT 0x1.8p1
#define TRUNCATED ((int)2.9)
#define GUARDED (0 && 1 / 0)
#define TEXT "tab\t" "\x41\101\"\377 é"

#define QUOTE_(text) #text
#define QUOTE(text) QUOTE_(text)
#define QUOTED "v" QUOTE(DECIMAL) QUOTE_( a  +"b")
#define VERSION(name, number) (unsigned)(sizeof(name##_v##number##_t) | (number << 24U))
#define INFO_VERSION VERSION(info, 2)
#define SECOND_(first, second, ...) second
#define SECOND(first, ...) SECOND_(first, ##__VA_ARGS__, 7)
#define WITHOUT_ARGUMENTS SECOND(0)
#define WITH_ARGUMENTS SECOND(0, 8)
#define OFFSET offsetof(info_v2_t, inner.l)

#define LEGACY_STREAM ((stream)0x1)
#define NO_DEVICE ((device)-1)
#define END ((void *)-1)
#define DEFAULT_MODE MODE_B
#define MODE_COUNT (MODE_B + 1)

#define old_mode mode
#define byte unsigned char
#define name_t const struct stream_st *

#define CHANGED 1
#define FOLLOWS CHANGED
#undef CHANGED
#define CHANGED 2
#define GONE 1
#undef GONE
#define RESTORED 1
#pragma push_macro("RESTORED")
#undef RESTORED
#pragma pop_macro("RESTORED")

#define CODES(X) X(OK, 0) X(BAD, 5)
#define AS_ENUMERATOR(name, value) CODE_##name = value,
enum code { CODES(AS_ENUMERATOR) };
