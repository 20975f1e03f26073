// CUTLASS's mixed-input GEMM for Hopper, with the weights as the first operand.
// The build defines ROWS, TOKENS and DEPTH, the extents of a block's tile.

#include <cutlass/cutlass.h>
#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#include <cutlass/util/mixed_dtype_utils.hpp>

using cute::Int;
using cute::Layout;
using cute::Shape;
using cute::Stride;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;
using Half = cutlass::half_t;

using Tile = Shape<Int<ROWS>, Int<TOKENS>, Int<DEPTH>>;
using Cluster = Shape<Int<1>, Int<1>, Int<1>>;

template <class T>
constexpr int perVector = 128 / cutlass::sizeof_bits<T>::value;

// Fragment order, with the even codes of a word in its low half.
using Interleave = Layout<Shape<Int<2>, Int<4>>, Stride<Int<4>, Int<1>>>;
// Two MMA steps side by side make one wider load from shared memory.
using Steps = Layout<Shape<Int<1>, Int<2>>>;
using Repacked = decltype(cute::tile_to_shape(
    cutlass::compute_memory_reordering_atom<Half, Steps, Interleave>(),
    Layout<Shape<int, int, int>, Stride<int64_t, Int<1>, int64_t>>{}));

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp, Tile, Cluster,
    cutlass::epilogue::collective::EpilogueTileAuto, float, float, void,
    ColumnMajor, perVector<Half>, Half, ColumnMajor, perVector<Half>,
    cutlass::epilogue::TmaWarpSpecializedCooperative>::CollectiveOp;

// `Levels` is the type of the scales, and then of the offsets if there are any.
template <class Order, class Code, class... Levels>
using Gemm = cutlass::gemm::kernel::GemmUniversal<
    Shape<int, int, int, int>,
    typename cutlass::gemm::collective::CollectiveBuilder<
        cutlass::arch::Sm90, cutlass::arch::OpClassTensorOp,
        cute::tuple<Code, Levels...>, Order, perVector<Code>, Half, ColumnMajor,
        perVector<Half>, float, Tile, Cluster,
        cutlass::gemm::collective::StageCountAutoCarveout<sizeof(
            Epilogue::SharedStorage)>,
        cutlass::gemm::KernelTmaWarpSpecializedCooperative>::CollectiveOp,
    Epilogue>;

// The constant carries the launch's shape into the PTX text.
#define KERNEL(name, ...)                                                      \
  using name##Gemm = Gemm<__VA_ARGS__>;                                        \
  __constant__ uint32_t name##Threads = name##Gemm::MaxThreadsPerBlock;        \
  __constant__ uint32_t name##Shared = name##Gemm::SharedStorageSize;          \
  extern "C" __global__ __launch_bounds__(                                     \
      name##Gemm::MaxThreadsPerBlock,                                          \
      1) void name(const __grid_constant__ name##Gemm::Params params) {        \
    extern __shared__ char shared[];                                           \
    name##Gemm()(params, shared);                                              \
  }
