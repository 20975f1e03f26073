// The CUDA headers' narrow conversions. Compiled for sm_100a they are single
// cvt instructions, and compiled for the host they are NVIDIA's own software.

#include <cstdint>
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#ifdef __CUDACC__
#define ENTRY extern "C" __global__ void
#define FOR_EACH(i)                                                            \
  if (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count)
#else
#define ENTRY extern "C" void
#define FOR_EACH(i) for (int i = 0; i < count; ++i)
#endif

#define CONVERSION(name, In, Out, expression)                                  \
  ENTRY name(const In *in, Out *out, int count) {                              \
    FOR_EACH(i) {                                                              \
      In x = in[i];                                                            \
      out[i] = expression;                                                     \
    }                                                                          \
  }

CONVERSION(e4m3_from_f32, float2, uint16_t,
           __nv_cvt_float2_to_fp8x2(x, __NV_SATFINITE, __NV_E4M3))
CONVERSION(e5m2_from_f32, float2, uint16_t,
           __nv_cvt_float2_to_fp8x2(x, __NV_SATFINITE, __NV_E5M2))
CONVERSION(e2m3_from_f32, float2, uint16_t,
           __nv_cvt_float2_to_fp6x2(x, __NV_E2M3, cudaRoundNearest))
CONVERSION(e3m2_from_f32, float2, uint16_t,
           __nv_cvt_float2_to_fp6x2(x, __NV_E3M2, cudaRoundNearest))
CONVERSION(e2m1_from_f32, float2, uint16_t,
           __nv_cvt_float2_to_fp4x2(x, __NV_E2M1, cudaRoundNearest))
CONVERSION(e4m3_from_f16, __half2_raw, uint16_t,
           __nv_cvt_halfraw2_to_fp8x2(x, __NV_SATFINITE, __NV_E4M3))
CONVERSION(e5m2_from_f16, __half2_raw, uint16_t,
           __nv_cvt_halfraw2_to_fp8x2(x, __NV_SATFINITE, __NV_E5M2))

CONVERSION(e4m3_widen, uint16_t, __half2_raw,
           __nv_cvt_fp8x2_to_halfraw2(x, __NV_E4M3))
CONVERSION(e5m2_widen, uint16_t, __half2_raw,
           __nv_cvt_fp8x2_to_halfraw2(x, __NV_E5M2))
CONVERSION(e2m3_widen, uint16_t, __half2_raw,
           __nv_cvt_fp6x2_to_halfraw2(x, __NV_E2M3))
CONVERSION(e3m2_widen, uint16_t, __half2_raw,
           __nv_cvt_fp6x2_to_halfraw2(x, __NV_E3M2))
CONVERSION(e2m1_widen, uint16_t, __half2_raw,
           __nv_cvt_fp4x2_to_halfraw2(x, __NV_E2M1))
CONVERSION(ue8m0_widen, uint16_t, __nv_bfloat162_raw,
           __nv_cvt_e8m0x2_to_bf162raw(x))

#define EXPONENT(name, saturation, rounding)                                   \
  CONVERSION(ue8m0_##name##_from_f32, float2, uint16_t,                        \
             __nv_cvt_float2_to_e8m0x2(x, saturation, rounding))               \
  CONVERSION(ue8m0_##name##_from_bf16, __nv_bfloat162_raw, uint16_t,           \
             __nv_cvt_bfloat162raw_to_e8m0x2(x, saturation, rounding))

EXPONENT(rz, __NV_NOSAT, cudaRoundZero)
EXPONENT(rp, __NV_NOSAT, cudaRoundPosInf)
EXPONENT(rz_finite, __NV_SATFINITE, cudaRoundZero)
EXPONENT(rp_finite, __NV_SATFINITE, cudaRoundPosInf)

CONVERSION(f16_from_f32, float2, __half2, __float22half2_rn(x))
CONVERSION(bf16_from_f32, float2, __nv_bfloat162, __float22bfloat162_rn(x))
