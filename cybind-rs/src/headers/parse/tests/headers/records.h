#include <stdint.h>

typedef struct point { int x, y; } point;
typedef struct { char tag; double value; } untagged, *untagged_ptr;
typedef struct hidden_st *handle;
typedef struct { int descriptor; } *nameless_handle;

struct node;
struct list { struct node *first; };
struct node { struct node *next; struct list *owner; };

struct nested {
    union { int id; struct { short low, high; }; };
    struct { char bytes[3]; } pairs[2];
    struct inner { float f; } inner;
    enum { NESTED_OFF, NESTED_ON } state;
};

struct bits { unsigned ready : 1; int : 0; int level : 5; unsigned : 2; uint64_t wide : 40; _Bool last : 1; };
struct __attribute__((packed)) packed { char c; int i; };
#pragma pack(push, 2)
struct packed_by_two { char c; long l; };
_Pragma("pack(pop)")
struct flexible { uint16_t length; uint32_t items[]; };
struct over_aligned { _Alignas(64) char line[sizeof(point) * 2]; };
typedef struct { int lanes[4]; } __attribute__((aligned(16))) quad;
typedef struct { int lanes[4]; } late_quad __attribute__((aligned(16)));

struct clash { int a; };
typedef long clash;

typedef enum { RED = -1, GREEN } colour __attribute__((deprecated));
enum high { HIGH_BIT = 0x80000000 };
enum wide { WIDE = 1ULL << 40, WIDEST = ~0ULL };
enum __attribute__((packed)) small { SMALL = 200 };
enum { LOOSE = 7 };

#define JOIN_(a, b) a##b
#define JOIN(a, b) JOIN_(a, b)
typedef char JOIN(check_, __LINE__)[1];
#undef JOIN
#undef JOIN_
