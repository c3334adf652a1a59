/* Stands in for NVIDIA's cuda_fp16.h, whose types exist only in C++. These have the same layouts. */

typedef struct __half {
    unsigned short x;
} __half;

typedef struct __attribute__((aligned(4))) __half2 {
    __half x, y;
} __half2;
