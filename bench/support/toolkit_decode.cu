// The `@read` kernel, written with the CUDA Toolkit's own conversions.

#include <cstdint>
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

struct E2M1 {
  static constexpr int bits = 4;
  static __device__ float2 decode(uint32_t pair) {
    return __half22float2(__nv_cvt_fp4x2_to_halfraw2(pair, __NV_E2M1));
  }
};

template <__nv_fp6_interpretation_t Type>
struct Fp6 {
  static constexpr int bits = 6;
  static __device__ float2 decode(uint32_t pair) {
    uint32_t bytes = (pair & 0x3F) | (pair << 2 & 0x3F00);
    return __half22float2(__nv_cvt_fp6x2_to_halfraw2(bytes, Type));
  }
};

template <__nv_fp8_interpretation_t Type>
struct Fp8 {
  static constexpr int bits = 8;
  static __device__ float2 decode(uint32_t pair) {
    return __half22float2(__nv_cvt_fp8x2_to_halfraw2(pair, Type));
  }
};

struct Int4 {
  static constexpr int bits = 4;
  static __device__ float2 decode(uint32_t pair) {
    return make_float2(int32_t(pair << 28) >> 28, int32_t(pair << 24) >> 28);
  }
};

__device__ void narrow(float2 x, __half2 &y) { y = __float22half2_rn(x); }
__device__ void narrow(float2 x, __nv_bfloat162 &y) {
  y = __float22bfloat162_rn(x);
}

/// `Block` is 0 for one scale in all.
template <typename Element, typename Scale, int Block, bool TwoLevels,
          typename Pair>
__device__ void read(const void *codes, const void *scales, const float *global,
                     uint4 *out) {
  constexpr int bits = Element::bits;
  struct alignas(bits == 6 ? 8 : 16) Words {
    uint32_t at[bits];
  };
  uint32_t thread = blockIdx.x * blockDim.x + threadIdx.x;
  Words words = static_cast<const Words *>(codes)[thread];

  constexpr int scaleCount = Block == 16 ? 2 : 1;
  size_t firstScale = 0;
  if constexpr (Block >= 32)
    firstScale = thread / (Block / 32);
  else if constexpr (Block > 0)
    firstScale = size_t(thread) * scaleCount;
  float factors[scaleCount];
  for (int i = 0; i < scaleCount; ++i) {
    factors[i] = float(static_cast<const Scale *>(scales)[firstScale + i]);
    if (TwoLevels)
      factors[i] *= *global;
  }

  alignas(16) Pair results[16];
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    int first = 2 * bits * i, last = first + 2 * bits - 1;
    float2 values = Element::decode(
        __funnelshift_r(words.at[first / 32], words.at[last / 32], first % 32));
    float factor = factors[i * scaleCount / 16];
    narrow(make_float2(values.x * factor, values.y * factor), results[i]);
  }
#pragma unroll
  for (int i = 0; i < 4; ++i)
    out[size_t(thread) * 4 + i] = reinterpret_cast<uint4 *>(results)[i];
}

#define KERNEL(name, ...)                                                      \
  extern "C" __global__ void name(const void *codes, const void *scales,       \
                                  const float *global, uint4 *out) {           \
    read<__VA_ARGS__>(codes, scales, global, out);                             \
  }
