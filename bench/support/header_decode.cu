// The `@read` kernel around a header from `qview-opt --emit=cuda-header`.

#include "weights.cuh"

extern "C" __global__ void decode(const uint2 *__restrict__ codes,
                                  const SCALE *__restrict__ scales,
                                  const float *__restrict__ global,
                                  uint4 *__restrict__ out) {
  constexpr int lanes = BLOCK == 16 ? 16 : 32, calls = 32 / lanes;
  unsigned t = blockIdx.x * blockDim.x + threadIdx.x;
  uint32_t words[calls][BITS / calls];
  memcpy(words,
         __builtin_assume_aligned(codes + size_t{t} * (BITS / 2),
                                  BITS == 6 ? 8 : 16),
         sizeof words);
  RESULT values[calls][lanes];
  for (int i = 0; i < calls; ++i) {
#if TWO_LEVELS
    qview::decode_weights(words[i], scales[size_t{t} * calls + i], *global,
                          values[i]);
#elif BLOCK
    qview::decode_weights(words[i], scales[t / (BLOCK / 32)], values[i]);
#else
    qview::decode_weights(words[i], *scales, values[i]);
#endif
  }
  uint4 vectors[4];
  memcpy(vectors, values, sizeof values);
  for (int i = 0; i < 4; ++i)
    out[size_t{t} * 4 + i] = vectors[i];
}
