#include <stdarg.h>

long double precise(void);
struct sample { long double value; };
typedef struct sample *sample_ptr;
void record(sample_ptr sample);
#define NO_SAMPLE ((sample_ptr)0)
typedef float lanes __attribute__((vector_size(16)));
typedef _Atomic int shared_count;
typedef int aligned_int __attribute__((aligned(16)));
double _Complex rotate(void);
int print_list(const char *format, va_list arguments);
int __attribute__((ms_abi)) other_convention(void);
static inline int twice(int value) { return undeclared(value); }
extern _Thread_local int last_error;
static int scratch;
struct opaque by_value(void);
#define EMPTY
#define MAXIMUM(a, b) ((a) > (b) ? (a) : (b))
#define INITIALISER { 0, 0 }
#define CALL twice(2)
#define BY_ZERO (1 / 0)
#define TOO_FAR (1 << 40)
#define WIDE L"text"
#define LINE __LINE__
#define PING PONG
#define PONG (PING + 1)
typedef struct { char tag; va_list arguments; float _Complex turn; lanes four; shared_count count; } mixed;
typedef __float128 quad;
typedef long double _Complex precise_turn;
typedef va_list argument_list;
typedef unsigned char digest[20];
typedef void (*on_digest)(const digest value, argument_list rest);
void hash(digest out, char name[static 8], int any[]);
