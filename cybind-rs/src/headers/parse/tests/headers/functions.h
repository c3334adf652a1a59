#include <stddef.h>

#ifdef THREADED
#define STREAM(name) name##_threaded
#else
#define STREAM(name) name
#endif
#define allocate allocate_v2
#define copy STREAM(copy_v2)
#define launch STREAM(launch)
#define prefixed lib_prefixed
#define old_spelling new_spelling

int allocate(void **out, size_t size);
int copy(void *to, const void *from);
int launch(void);
int launch_v2(int flags);
int prefixed(void);
int new_spelling(void);

int shut(void);
#define shut shut_v2
int shut(void);

int look_up(int flags);
#ifdef THREADED
static inline int look_up_threaded(int flags) { return flags; }
#define look_up look_up_threaded
#endif

typedef unsigned char uuid[16];
typedef int compare(const void *left, const void *right);
typedef void (*callback)(int code, void *data);
void decays(const uuid id, int rows[][3], const char *const names[], compare by, void direct(int));
callback install(int, callback next);
int print(const char *format, ...);
int open_ended();
int completed();
int completed(int later) __attribute__((deprecated));
int labelled(void) __asm__("labelled64");
__typeof__(sizeof 0) measure(__uint128_t huge);

int first_use(struct late *not_yet_declared, struct never *never);
int second_use(struct never *again);
struct late { int a; };

#if defined WITH_EXTRA && LEVEL == 3
int extra(void);
#endif

extern int counter;
extern const char version[];
static const unsigned limit = 1u << 31;
static const double ratio = 0.5;
