// The kernels of one decoding step. WIDTH and HEADS come from the compiler's options.
#include <cstdint>
#include <cuda_fp16.h>

// What changes from step to step is in device memory, so that one graph serves every step.
struct Step { std::uint32_t token, position; };

constexpr int HEAD = WIDTH / HEADS;
static_assert(HEAD == 32, "one warp handles one head");

__device__ float warp_sum(float value) {
    for (int distance = 16; distance > 0; distance /= 2) value += __shfl_xor_sync(~0u, value, distance);
    return value;
}

// One thread for each element.
extern "C" __global__ void embed(const Step *step, const __half *tokens, const __half *positions, __half *x) {
    int i = threadIdx.x;
    x[i] = float(tokens[step->token * WIDTH + i]) + float(positions[step->position * WIDTH + i]);
}

// One warp.
template <typename T> __global__ void layer_norm(const T *x, const T *gain, const T *shift, T *y) {
    float sum = 0, squares = 0;
    for (int i = threadIdx.x; i < WIDTH; i += 32) sum += float(x[i]);
    float mean = warp_sum(sum) / WIDTH;
    for (int i = threadIdx.x; i < WIDTH; i += 32) squares += (float(x[i]) - mean) * (float(x[i]) - mean);
    float scale = rsqrtf(warp_sum(squares) / WIDTH + 1e-5f);
    for (int i = threadIdx.x; i < WIDTH; i += 32) y[i] = (float(x[i]) - mean) * scale * float(gain[i]) + float(shift[i]);
}

// One block of one warp for each head. It adds this step's key and value to the cache, and attends to all of them.
extern "C" __global__ void attend(const Step *step, const __half *qkv, __half *cache, __half *y) {
    int i = blockIdx.x * HEAD + threadIdx.x;
    cache[step->position * 2 * WIDTH + i] = qkv[WIDTH + i];
    cache[step->position * 2 * WIDTH + WIDTH + i] = qkv[2 * WIDTH + i];
    float largest = -1e30f, total = 0, sum = 0;
    for (std::uint32_t position = 0; position <= step->position; position++) {
        const __half *key = cache + position * 2 * WIDTH, *value = key + WIDTH;
        float score = warp_sum(float(qkv[i]) * float(key[i])) * rsqrtf(HEAD);
        float next = fmaxf(largest, score), fade = expf(largest - next), weight = expf(score - next);
        total = total * fade + weight;
        sum = sum * fade + weight * float(value[i]);
        largest = next;
    }
    y[i] = sum / total;
}
