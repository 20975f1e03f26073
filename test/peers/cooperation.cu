// Kernels whose threads work together, written on CUDA's own intrinsics, CUB,
// cooperative groups and libcu++.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>
#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>
#include <cuda/barrier>
#include <cuda/pipeline>
#include <cuda/ptx>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include <cassert>

namespace cg = cooperative_groups;
namespace ptx = cuda::ptx;

#define KERNEL extern "C" __global__ void

KERNEL warpOperations(const int *in, int (*out)[64]) {
  int t = threadIdx.x, x = in[t];
  out[0][t] = __shfl_up_sync(~0u, x, 3, 8);
  out[1][t] = __shfl_down_sync(~0u, x, 5, 16);
  out[2][t] = __shfl_xor_sync(~0u, x, 9);
  out[3][t] = __shfl_sync(~0u, x, 3 * t, 4);
  out[4][t] = __ballot_sync(~0u, x & 1);
  out[5][t] = __all_sync(~0u, t != 40) + 2 * __any_sync(~0u, t == 7);
  out[6][t] = __match_any_sync(~0u, x & 3);
  out[7][t] = __reduce_min_sync(~0u, x);
  out[8][t] = __syncthreads_count(x > 0) + 100 * __syncthreads_or(t == 63) +
              200 * __syncthreads_and(t != 63);
  auto tile = cg::tiled_partition<8>(cg::this_thread_block());
  out[9][t] = cg::inclusive_scan(tile, x);
  if (x & 1)
    out[10][t] = cg::reduce(cg::coalesced_threads(), x, cg::plus<int>());
}

KERNEL sortAndScan(int (*keys)[4], int (*sums)[4]) {
  using Sort = cub::BlockRadixSort<int, 128, 4>;
  using Scan = cub::BlockScan<int, 128>;
  __shared__ union {
    Sort::TempStorage sort;
    Scan::TempStorage scan;
  } storage;
  int mine[4];
  memcpy(mine, keys[threadIdx.x], sizeof(mine));
  Sort(storage.sort).Sort(mine);
  memcpy(keys[threadIdx.x], mine, sizeof(mine));
  __syncthreads();
  Scan(storage.scan).InclusiveSum(mine, mine);
  memcpy(sums[threadIdx.x], mine, sizeof(mine));
}

KERNEL atomics(const int *in, int *ints, unsigned long long *wide,
               float *single, double *twice, half2 *halves) {
  __shared__ int histogram[8];
  int x = in[blockIdx.x * blockDim.x + threadIdx.x];
  if (threadIdx.x < 8)
    histogram[threadIdx.x] = 0;
  __syncthreads();
  atomicAdd(&histogram[x & 7], 1);
  __syncthreads();
  if (threadIdx.x < 8)
    atomicAdd(&ints[threadIdx.x], histogram[threadIdx.x]);
  atomicMin(&ints[8], x);
  atomicMax(&ints[9], x);
  atomicXor(&ints[10], x);
  atomicInc(reinterpret_cast<unsigned *>(&ints[11]), 99);
  for (int seen = 0, old; (old = atomicCAS(&ints[12], seen, seen + x)) != seen;)
    seen = old;
  atomicAdd(wide, (unsigned long long)x << 20);
  atomicAdd(single, x);
  atomicAdd(twice, x);
  atomicAdd(halves, half2(x & 1, 1));
}

// Every thread takes a lock, and the last block to finish adds up all the
// others.
KERNEL locksAndLastBlock(int *partial, unsigned *finished, int *total) {
  __shared__ int lock, sum;
  if (threadIdx.x == 0)
    lock = sum = 0;
  __syncthreads();
  while (atomicCAS(&lock, 0, 1))
    ;
  __threadfence_block();
  sum += threadIdx.x + blockIdx.x;
  __threadfence_block();
  atomicExch(&lock, 0);
  __syncthreads();
  if (threadIdx.x)
    return;
  partial[blockIdx.x] = sum;
  __threadfence();
  if (atomicInc(finished, ~0u) == gridDim.x - 1)
    for (int block = 0; block < gridDim.x; ++block)
      *total += partial[block];
}

struct Orbit {
  long long peak;
  short steps;
};

__constant__ int weights[4] = {3, -5, 7, 11};

__device__ __noinline__ long long nextTerm(long long x) {
  return x % 2 ? 3 * x + 1 : x / 2;
}

__device__ __noinline__ Orbit follow(Orbit orbit, int *residues) {
  for (long long x = orbit.peak; x != 1; x = nextTerm(x), ++orbit.steps) {
    orbit.peak = max(orbit.peak, x);
    ++residues[x % 16];
  }
  return orbit;
}

KERNEL callsAndLocals(long long (*out)[3], int first) {
  assert(first > 0);
  int t = threadIdx.x, residues[16] = {};
  Orbit orbit = follow({first + t, 0}, residues);
  out[t][0] = orbit.peak;
  out[t][1] = orbit.steps;
  out[t][2] = residues[t % 16] * weights[t % 4];
}

// Each sums `tiles` tiles of 512 values, reading what other threads copied.

KERNEL asyncPipeline(const int *in, int *out, int tiles) {
  __shared__ alignas(16) int stages[2][512];
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  auto block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  int sum = 0;
  for (int fetched = 0, used = 0; used < tiles; ++used) {
    for (; fetched < tiles && fetched < used + 2; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, stages[fetched % 2], in + 512 * fetched,
                         cuda::aligned_size_t<16>(2048), pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sum += stages[used % 2][511 - threadIdx.x];
    pipeline.consumer_release();
  }
  out[threadIdx.x] = sum;
}

KERNEL bulkCopies(const int *in, int *out, int tiles) {
  __shared__ alignas(16) int tile[512];
  __shared__ alignas(16) int sums[128];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  if (threadIdx.x == 0) {
    init(&barrier, blockDim.x);
    ptx::fence_proxy_async();
  }
  __syncthreads();
  int sum = 0;
  for (int i = 0; i < tiles; ++i) {
    if (threadIdx.x == 0)
      cuda::memcpy_async(tile, in + 512 * i, cuda::aligned_size_t<16>(2048),
                         barrier);
    barrier.arrive_and_wait();
    sum += tile[511 - threadIdx.x];
    ptx::fence_proxy_async();
    __syncthreads();
  }
  // Stored once and added twice, with the opposite sign the second time.
  for (int pass = 0; pass < 3; ++pass) {
    sums[threadIdx.x] = pass == 2 ? -sum : sum;
    ptx::fence_proxy_async();
    __syncthreads();
    if (threadIdx.x == 0) {
      if (pass == 0)
        ptx::cp_async_bulk(ptx::space_global, ptx::space_shared, out, sums,
                           sizeof(sums));
      else
        ptx::cp_reduce_async_bulk(ptx::space_global, ptx::space_shared,
                                  ptx::op_add, out, sums, sizeof(sums));
      ptx::cp_async_bulk_commit_group();
      ptx::cp_async_bulk_wait_group(ptx::n32_t<0>());
    }
    __syncthreads();
  }
}
