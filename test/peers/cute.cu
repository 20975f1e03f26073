// Kernels on CuTe and CUTLASS. Their layouts, not this file, say where each
// element goes, so a match with NumPy confirms the simulator's own formulas.

#include <cute/tensor.hpp>

#include <cute/arch/copy_sm90_tma.hpp>
#include <cutlass/arch/barrier.h>
#include <cutlass/arch/reg_reconfig.h>
#include <cutlass/numeric_conversion.h>
#include <cutlass/pipeline/sm90_pipeline.hpp>

using namespace cute;
using cutlass::arch::ClusterTransactionBarrier;

#define KERNEL extern "C" __global__ void
#define MAP const __grid_constant__ TmaDescriptor

constexpr uint64_t noHint = uint64_t(TMA::CacheHintSm90::EVICT_NORMAL);

extern __shared__ __align__(1024) char shared[];

template <typename T, int Rows, int Columns>
__device__ auto rowMajor(T *data) {
  return make_tensor(make_gmem_ptr(data), Shape<Int<Rows>, Int<Columns>>(),
                     GenRowMajor());
}

template <typename Source, typename Target>
__device__ void copyTogether(Source source, Target target) {
  for (int i = threadIdx.x; i < size(source); i += blockDim.x)
    target(i) = source(i);
}

// c = a * b^T for 32 x 16 x 64, straight from global memory.
template <typename Atom, typename T>
__device__ void warpProduct(T *a, T *b, float *c) {
  auto mma = make_tiled_mma(Atom(), Layout<Shape<_2, _1>>());
  auto mine = mma.get_slice(threadIdx.x);
  auto gA = rowMajor<T, 32, 64>(a);
  auto gB = rowMajor<T, 16, 64>(b);
  auto gC = mine.partition_C(rowMajor<float, 32, 16>(c));
  auto rA = mine.partition_fragment_A(gA);
  auto rB = mine.partition_fragment_B(gB);
  auto rC = mine.make_fragment_C(gC);
  copy(mine.partition_A(gA), rA);
  copy(mine.partition_B(gB), rB);
  clear(rC);
  gemm(mma, rA, rB, rC);
  copy(rC, gC);
}

#define WARP_PRODUCT(name, T, Atom)                                            \
  KERNEL name(T *a, T *b, float *c) { warpProduct<Atom>(a, b, c); }

WARP_PRODUCT(mmaF16K8, half_t, SM80_16x8x8_F32F16F16F32_TN)
WARP_PRODUCT(mmaBf16, bfloat16_t, SM80_16x8x16_F32BF16BF16F32_TN)
WARP_PRODUCT(mmaTf32, tfloat32_t, SM80_16x8x8_F32TF32TF32F32_TN)
WARP_PRODUCT(mmaE4m3, float_e4m3_t, SM89_16x8x32_F32E4M3E4M3F32_TN)

// The same in f16, by way of ldmatrix, plain and transposing, and stmatrix.
KERNEL mmaThroughShared(half_t *a, half_t *b, half_t *c) {
  auto base = make_smem_ptr(reinterpret_cast<half_t *>(shared));
  auto sA = make_tensor(base, Shape<_32, _64>(), GenRowMajor());
  auto sB = make_tensor(base + 2048, Shape<_16, _64>());
  auto sC = make_tensor(base + 3072, Shape<_32, _16>());
  copyTogether(rowMajor<half_t, 32, 64>(a), sA);
  copyTogether(rowMajor<half_t, 16, 64>(b), sB);
  __syncthreads();
  auto mma =
      make_tiled_mma(SM80_16x8x16_F16F16F16F16_TN(), Layout<Shape<_2, _1>>());
  auto mine = mma.get_slice(threadIdx.x);
  auto rA = mine.partition_fragment_A(sA);
  auto rB = mine.partition_fragment_B(sB);
  auto rC = mine.partition_fragment_C(sC);
  auto loadA = make_tiled_copy_A(Copy_Atom<SM75_U32x4_LDSM_N, half_t>(), mma);
  auto loadB = make_tiled_copy_B(Copy_Atom<SM75_U16x4_LDSM_T, half_t>(), mma);
  auto storeC = make_tiled_copy_C(Copy_Atom<SM90_U16x4_STSM_T, half_t>(), mma);
  copy(loadA, loadA.get_slice(threadIdx.x).partition_S(sA),
       loadA.get_slice(threadIdx.x).retile_D(rA));
  copy(loadB, loadB.get_slice(threadIdx.x).partition_S(sB),
       loadB.get_slice(threadIdx.x).retile_D(rB));
  clear(rC);
  gemm(mma, rA, rB, rC);
  copy(storeC, storeC.get_slice(threadIdx.x).retile_S(rC),
       storeC.get_slice(threadIdx.x).partition_D(sC));
  __syncthreads();
  copyTogether(sC, rowMajor<half_t, 32, 16>(c));
}

// c = a * b^T for 64 x 128 x 64, with both operands in the layout `Atom`.
template <typename Operation, typename Atom, bool IsAInRegisters>
__device__ void groupProduct(half_t *a, half_t *b, float *c) {
  auto base = reinterpret_cast<half_t *>(shared);
  auto sA = make_tensor(make_smem_ptr(base),
                        tile_to_shape(Atom(), Shape<_64, _64>()));
  auto sB = make_tensor(make_smem_ptr(base + 4096),
                        tile_to_shape(Atom(), Shape<_128, _64>()));
  auto gA = rowMajor<half_t, 64, 64>(a);
  copyTogether(gA, sA);
  copyTogether(rowMajor<half_t, 128, 64>(b), sB);
  cutlass::arch::fence_view_async_shared();
  __syncthreads();
  auto mma = make_tiled_mma(Operation());
  auto mine = mma.get_slice(threadIdx.x);
  auto gC = mine.partition_C(rowMajor<float, 64, 128>(c));
  auto rA = mine.partition_fragment_A(sA);
  auto rC = mine.make_fragment_C(gC);
  if constexpr (IsAInRegisters)
    copy(mine.partition_A(gA), rA);
  clear(rC);
  warpgroup_fence_operand(rC);
  warpgroup_arrive();
  gemm(mma, rA, mine.partition_fragment_B(sB), rC);
  warpgroup_commit_batch();
  warpgroup_wait<0>();
  warpgroup_fence_operand(rC);
  copy(rC, gC);
}

#define GROUP_PRODUCT(major, swizzle)                                          \
  KERNEL wgmma##major##swizzle(half_t *a, half_t *b, float *c) {               \
    groupProduct<                                                              \
        SM90_64x128x16_F32F16F16_SS<GMMA::Major::major, GMMA::Major::major>,   \
        GMMA::Layout_##major##_##swizzle##_Atom<half_t>, false>(a, b, c);      \
  }

GROUP_PRODUCT(K, INTER)
GROUP_PRODUCT(K, SW32)
GROUP_PRODUCT(K, SW64)
GROUP_PRODUCT(K, SW128)
GROUP_PRODUCT(MN, INTER)
GROUP_PRODUCT(MN, SW32)
GROUP_PRODUCT(MN, SW64)
GROUP_PRODUCT(MN, SW128)

KERNEL wgmmaRegisters(half_t *a, half_t *b, float *c) {
  groupProduct<SM90_64x128x16_F32F16F16_RS<GMMA::Major::K, GMMA::Major::K>,
               GMMA::Layout_K_SW64_Atom<half_t>, true>(a, b, c);
}

// c = a * b^T for 128 x 32 x (64 * tiles). One warp feeds a ring of three
// stages to two warpgroups, which take turns at the epilogue.
KERNEL specializedProduct(MAP a, MAP b, float *c, int tiles) {
  using Pipeline = cutlass::PipelineTmaAsync<3>;
  using Atom = GMMA::Layout_K_SW128_Atom<half_t>;
  auto base = reinterpret_cast<half_t *>(shared);
  auto sA = make_tensor(make_smem_ptr(base),
                        tile_to_shape(Atom(), Shape<_128, _64, _3>()));
  auto sB = make_tensor(make_smem_ptr(base + 3 * 8192),
                        tile_to_shape(Atom(), Shape<_32, _64, _3>()));
  auto &barriers =
      *reinterpret_cast<Pipeline::SharedStorage *>(base + 3 * 10240);
  int group = cutlass::canonical_warp_group_idx();
  Pipeline::Params parameters;
  parameters.transaction_bytes = 10240 * sizeof(half_t);
  parameters.role = group ? Pipeline::ThreadCategory::Consumer
                          : Pipeline::ThreadCategory::Producer;
  parameters.is_leader = threadIdx.x % 128 == 0;
  parameters.num_consumers = 256;
  Pipeline pipeline(barriers, parameters, Shape<_1, _1, _1>());
  __syncthreads();

  if (group == 0) {
    cutlass::arch::warpgroup_reg_dealloc<40>();
    if (cutlass::canonical_warp_idx_sync() == 0 && elect_one_sync()) {
      prefetch_tma_descriptor(&a);
      auto state = cutlass::make_producer_start_state<Pipeline>();
      for (int k = 0; k < tiles; ++k, ++state) {
        pipeline.producer_acquire(state);
        uint64_t *full = pipeline.producer_get_barrier(state);
        SM90_TMA_LOAD_2D::copy(&a, full, noHint, base + state.index() * 8192,
                               64 * k, 0);
        SM90_TMA_LOAD_2D::copy(&b, full, noHint,
                               base + 3 * 8192 + state.index() * 2048, 64 * k,
                               0);
      }
      pipeline.producer_tail(state);
    }
    return;
  }
  auto mma = make_tiled_mma(
      SM90_64x32x16_F32F16F16_SS<GMMA::Major::K, GMMA::Major::K>(),
      Layout<Shape<_2, _1>>());
  auto mine = mma.get_slice(threadIdx.x - 128);
  auto gC = mine.partition_C(rowMajor<float, 128, 32>(c));
  auto rA = mine.make_fragment_A(mine.partition_A(sA));
  auto rB = mine.make_fragment_B(mine.partition_B(sB));
  auto rC = mine.make_fragment_C(gC);
  clear(rC);
  Pipeline::PipelineState reading, releasing;
  for (int k = 0; k < tiles; ++k, ++reading) {
    pipeline.consumer_wait(reading, pipeline.consumer_try_wait(reading));
    warpgroup_fence_operand(rC);
    warpgroup_arrive();
    gemm(mma, rA(_, _, _, reading.index()), rB(_, _, _, reading.index()), rC);
    warpgroup_commit_batch();
    warpgroup_wait<1>();
    warpgroup_fence_operand(rC);
    if (k > 0) {
      pipeline.consumer_release(releasing);
      ++releasing;
    }
  }
  warpgroup_wait<0>();
  warpgroup_fence_operand(rC);
  pipeline.consumer_release(releasing);
  // The second warpgroup reads back an element that the first has stored.
  if (group == 2) {
    cutlass::arch::NamedBarrier::sync(256, 0);
    for (int i = 0; i < size(rC); ++i)
      rC(i) += c[0];
  }
  copy(rC, gC);
  if (group == 1)
    cutlass::arch::NamedBarrier::arrive(256, 0);
}

// Loads 32 pixels of 32 channels, writes them out in order, and stores them
// again.
KERNEL im2col(MAP source, MAP target, half_t *out, int c, int w, int h, int n,
              int tapW, int tapH) {
  __shared__ uint64_t barrier;
  if (threadIdx.x == 0) {
    ClusterTransactionBarrier::init(&barrier, 1);
    cutlass::arch::fence_barrier_init();
    ClusterTransactionBarrier::arrive_and_expect_tx(&barrier,
                                                    32 * 32 * sizeof(half_t));
    SM90_TMA_LOAD_IM2COL_4D::copy(&source, &barrier, shared, c, w, h, n, tapW,
                                  tapH);
  }
  __syncthreads();
  ClusterTransactionBarrier::wait(&barrier, 0);
  auto layout =
      tile_to_shape(GMMA::Layout_K_SW64_Atom<half_t>(), Shape<_32, _32>());
  copyTogether(
      make_tensor(make_smem_ptr(reinterpret_cast<half_t *>(shared)), layout),
      rowMajor<half_t, 32, 32>(out));
  if (threadIdx.x == 0) {
    SM90_TMA_STORE_IM2COL_4D::copy(&target, shared, 0, 1, 0, 0);
    tma_store_arrive();
    tma_store_wait<0>();
  }
}

KERNEL convertInt4(const cutlass::Array<cutlass::int4b_t, 8> *in,
                   cutlass::Array<half_t, 8> *out) {
  out[threadIdx.x] =
      cutlass::NumericArrayConverter<half_t, cutlass::int4b_t, 8>()(
          in[threadIdx.x]);
}

KERNEL convertTf32(const float *in, tfloat32_t *out) {
  out[threadIdx.x] =
      cutlass::NumericConverter<tfloat32_t, float>()(in[threadIdx.x]);
}
