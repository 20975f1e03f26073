//===- Manifest.h - How to launch a module's PTX ----------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// The JSON of docs/manifest.md, with every reference resolved and checked, so
// that a launch can follow them without looking.
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_RUNTIME_MANIFEST_H
#define QVIEW_RUNTIME_MANIFEST_H

#include "QView-c/Launch.h"

#include "llvm/Support/Error.h"

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace qview::runtime {

struct Expression {
  enum class Op : uint8_t {
    Constant,
    Dim,
    Stride,
    Scalar,
    Layout,
    Grid,
    Block,
    Add,
    Subtract,
    Multiply,
    FloorDiv,
    CeilDiv,
    Mod,
    Min,
    Max,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
  };

  /// For an op with two operands. None if it overflows or divides by zero.
  static std::optional<int64_t> apply(Op op, int64_t lhs, int64_t rhs);

  Op op = Op::Constant;
  int64_t constant = 0;
  /// An argument, or for `Stride` a position in `Signature::buffers`.
  unsigned index = 0;
  /// For `Layout`, which of the argument's; `constant` is the number's place.
  unsigned axis = 0;
  std::vector<Expression> operands;
};

struct Assumption {
  Expression holds;
  std::string message;
};

struct BufferSpec {
  enum class Role : uint8_t {
    Data,
    Values,
    Scales,
    Zeros,
    Offsets,
    ScaleScales,
    ScaleZeros,
    ScaleOffsets,
    Global,
    Indices,
    Map
  };

  Role role = Role::Data;
  unsigned argument = 0;
  std::string name;
  std::string element;
  size_t rank = 0;
  /// Both are empty for a tensor map, whose array may have any shape.
  std::vector<Expression> shape;
  std::vector<std::optional<Expression>> strides;
  uint32_t alignment = 1;
  bool written = false;
  bool unchanging = false;
  /// Whether any contiguous array will do that has `shape[0]` bytes or more.
  bool atLeast = false;
  bool wholeWords = false;
  /// For `Indices`: which of the argument's layouts has them.
  unsigned layout = 0;
};

struct Scheme {
  std::string element;
  std::string scale;
  QViewGlobalLevel global = QViewGlobalNone;
  /// 0 where a block spans the axis.
  std::vector<int64_t> block;
  bool storesZeros = false;
  int64_t zeroBias = 0;
  /// Each is empty if the scheme has none.
  std::string offset;
  std::vector<float> table;
  std::vector<Scheme> scaleScheme;
};

struct LayoutSpec {
  std::string kind;
  std::vector<std::optional<int64_t>> numbers;
};

/// What the type of a tensor map says.
struct MapSpec {
  std::string element;
  std::vector<int64_t> box;
  /// Empty for a tiled map.
  std::vector<int64_t> lower, upper;
  /// One for each axis.
  std::vector<int64_t> elementStrides;
  uint32_t swizzle = 0, interleave = 0, l2Promotion = 0;
  bool fillsNaN = false;

  size_t rank() const { return elementStrides.size(); }
  /// A map of this type over `array`. An im2col one points to `window`.
  QViewTensorMap describe(const QViewBuffer &array, QViewIm2col &window) const;
};

enum class KnownScale : uint8_t { None, Global, Whole };

struct ArgumentSpec {
  enum class Kind : uint8_t { Scalar, Memref, QuantizedView, TensorMap };

  Kind kind = Kind::Scalar;
  std::string type;
  /// A tensor map has its rank here, with every extent unknown.
  std::vector<std::optional<int64_t>> shape;

  Scheme scheme;
  KnownScale knownScale = KnownScale::None;
  std::optional<float> constantScale;
  std::vector<LayoutSpec> layouts;

  MapSpec map;
};

struct Signature {
  std::string name;
  std::vector<ArgumentSpec> arguments;
  /// The buffers of all arguments, in order.
  std::vector<BufferSpec> buffers;
  std::vector<Assumption> assumptions;
  /// The size, in bytes, of each block of memory that a function may need.
  std::vector<Expression> workspaces;
};

struct ParameterSpec {
  enum class Source : uint8_t {
    /// `index` is a buffer.
    Pointer,
    /// `index` is one of the function's workspaces.
    Workspace,
    /// `value` gives the number.
    Integer,
    /// `index` is a scalar argument, or a view with a known scale.
    Real,
    /// `value` gives the bits.
    RealConstant,
    /// `index` is a tensor map argument's buffer.
    ArgumentMap,
    /// `index` is one of the variant's tensor maps.
    VariantMap,
  };

  Source source = Source::Integer;
  std::string type;
  unsigned bytes = 0;
  unsigned index = 0;
  Expression value;
};

using Dim3 = std::array<int64_t, 3>;

struct KernelSpec {
  Signature signature;
  bool generated = false;
  std::vector<ParameterSpec> parameters;
  uint32_t dynamicSharedBytes = 0;
  std::optional<Dim3> grid;
  std::optional<Dim3> block;
};

struct TensorMapSpec {
  unsigned buffer = 0;
  /// In place of a buffer.
  std::optional<unsigned> workspace;
  MapSpec type;
  std::vector<Expression> shape;
  std::vector<Expression> strides;
};

struct LaunchSpec {
  /// A position in `Manifest::kernels`.
  unsigned kernel = 0;
  std::vector<Expression> grid;
  std::vector<Expression> block;
  std::vector<ParameterSpec> parameters;
};

struct Variant {
  std::string name;
  std::vector<Assumption> assumptions;
  std::vector<TensorMapSpec> tensorMaps;
  std::vector<LaunchSpec> launches;
};

using Step = std::vector<Variant>;

struct FunctionSpec {
  Signature signature;
  std::vector<Step> steps;
};

/// What a name refers to. Exactly one of the two is not null.
struct Entry {
  const KernelSpec *kernel = nullptr;
  const FunctionSpec *function = nullptr;

  const Signature &signature() const {
    return kernel ? kernel->signature : function->signature;
  }
};

struct Manifest {
  std::string chip;
  std::vector<KernelSpec> kernels;
  std::vector<FunctionSpec> functions;

  static llvm::Expected<Manifest> parse(llvm::StringRef json);

  /// An empty name means the only function or, without one, the only kernel.
  llvm::Expected<Entry> find(llvm::StringRef name) const;
};

} // namespace qview::runtime

#endif // QVIEW_RUNTIME_MANIFEST_H
