//===- DriverAbi.cpp - Our declarations against cuda.h --------------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Everything here is checked as it compiles.
//
//===----------------------------------------------------------------------===//

#include "Cuda/Driver.h"
#include "QView/Simulator/TensorMap.h"

#include <cuda.h>

using namespace qview::runtime;
using namespace qview::sim;

template <typename Ours, typename Theirs>
constexpr bool passesAlike() {
  if constexpr (!std::is_pointer_v<Ours> || !std::is_pointer_v<Theirs>)
    return sizeof(Ours) == sizeof(Theirs) &&
           std::is_pointer_v<Ours> == std::is_pointer_v<Theirs>;
  else if constexpr (std::is_void_v<std::remove_pointer_t<Ours>>)
    return true;
  else
    return passesAlike<std::remove_pointer_t<Ours>,
                       std::remove_pointer_t<Theirs>>();
}

template <typename... Ours, typename... Theirs>
constexpr bool callsAlike(cuda::Result (*)(Ours...), CUresult (*)(Theirs...)) {
  return (passesAlike<Ours, Theirs>() && ...);
}

// cuda.h renames a function with a macro when its ABI changes, so a symbol that
// is still its own name after expansion is the current one.
#define STRINGIFY(text) #text
#define CHECK_FUNCTION(member, symbol, ...)                                    \
  static_assert(callsAlike(cuda::Driver().member, &symbol));                   \
  static_assert(std::string_view(#symbol) == STRINGIFY(symbol));
QVIEW_CUDA_FUNCTIONS(CHECK_FUNCTION)
QVIEW_CUDA_OPTIONAL_FUNCTIONS(CHECK_FUNCTION)

#define CHECK_VALUE(ours, theirs)                                              \
  static_assert(static_cast<int>(ours) == static_cast<int>(theirs))
CHECK_VALUE(cuda::success, CUDA_SUCCESS);
CHECK_VALUE(cuda::errorInvalidValue, CUDA_ERROR_INVALID_VALUE);
CHECK_VALUE(cuda::errorNotInitialized, CUDA_ERROR_NOT_INITIALIZED);
CHECK_VALUE(cuda::errorNotFound, CUDA_ERROR_NOT_FOUND);
CHECK_VALUE(cuda::deviceCapabilityMajor,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
CHECK_VALUE(cuda::deviceCapabilityMinor,
            CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
CHECK_VALUE(cuda::deviceMaxSharedBytes,
            CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
CHECK_VALUE(cuda::deviceHasMemoryPools,
            CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
CHECK_VALUE(cuda::functionMaxDynamicSharedBytes,
            CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
CHECK_VALUE(cuda::jitErrorLog, CU_JIT_ERROR_LOG_BUFFER);
CHECK_VALUE(cuda::jitErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
CHECK_VALUE(cuda::tensorMapInterleaveNone, CU_TENSOR_MAP_INTERLEAVE_NONE);
// TensorMap::create counts on this order.
CHECK_VALUE(0, CU_TENSOR_MAP_L2_PROMOTION_NONE);
CHECK_VALUE(1, CU_TENSOR_MAP_L2_PROMOTION_L2_64B);
CHECK_VALUE(2, CU_TENSOR_MAP_L2_PROMOTION_L2_128B);
CHECK_VALUE(3, CU_TENSOR_MAP_L2_PROMOTION_L2_256B);
CHECK_VALUE(sizeof(TensorMapBytes), sizeof(CUtensorMap));
CHECK_VALUE(TensorElement::UInt8, CU_TENSOR_MAP_DATA_TYPE_UINT8);
CHECK_VALUE(TensorElement::UInt16, CU_TENSOR_MAP_DATA_TYPE_UINT16);
CHECK_VALUE(TensorElement::UInt32, CU_TENSOR_MAP_DATA_TYPE_UINT32);
CHECK_VALUE(TensorElement::UInt64, CU_TENSOR_MAP_DATA_TYPE_UINT64);
CHECK_VALUE(TensorElement::Float16, CU_TENSOR_MAP_DATA_TYPE_FLOAT16);
CHECK_VALUE(TensorElement::BFloat16, CU_TENSOR_MAP_DATA_TYPE_BFLOAT16);
CHECK_VALUE(TensorElement::Float32, CU_TENSOR_MAP_DATA_TYPE_FLOAT32);
CHECK_VALUE(TensorElement::TFloat32, CU_TENSOR_MAP_DATA_TYPE_TFLOAT32);
CHECK_VALUE(TensorElement::Float64, CU_TENSOR_MAP_DATA_TYPE_FLOAT64);
CHECK_VALUE(TensorSwizzle::None, CU_TENSOR_MAP_SWIZZLE_NONE);
CHECK_VALUE(TensorSwizzle::Bytes32, CU_TENSOR_MAP_SWIZZLE_32B);
CHECK_VALUE(TensorSwizzle::Bytes64, CU_TENSOR_MAP_SWIZZLE_64B);
CHECK_VALUE(TensorSwizzle::Bytes128, CU_TENSOR_MAP_SWIZZLE_128B);
CHECK_VALUE(TensorFill::Zero, CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
CHECK_VALUE(TensorFill::NaN, CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA);
