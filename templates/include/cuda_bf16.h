/* Stands in for NVIDIA's cuda_bf16.h, whose types exist only in C++. These have the same layouts. */

typedef struct __nv_bfloat16 {
    unsigned short x;
} __nv_bfloat16;

typedef struct __attribute__((aligned(4))) __nv_bfloat162 {
    __nv_bfloat16 x, y;
} __nv_bfloat162;
