//===- Arrays.h - Tensors and memrefs, alike --------------------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_CONVERSION_QVIEWTOLINALG_ARRAYS_H
#define QVIEW_LIB_CONVERSION_QVIEWTOLINALG_ARRAYS_H

#include "QView/Dialect/Transforms/IndexBuilder.h"

namespace qview {

using Values = IndexBuilder::Values;

Values getArrayShape(IndexBuilder &b, mlir::Value array);
mlir::Value loadElement(IndexBuilder &b, mlir::Value array,
                        mlir::ValueRange position);

/// To or from f32.
mlir::Value convertFloat(IndexBuilder &b, mlir::Value x, mlir::Type type);

/// Sets each element of the `outputs`, which have one shape, to what `body`
/// gives for its position and its elements of the `inputs`. Gives the tensors
/// that result, or the same memrefs.
Values fillArrays(IndexBuilder &b, mlir::ValueRange outputs,
                  mlir::ValueRange inputs,
                  llvm::function_ref<Values(mlir::ValueRange position,
                                            mlir::ValueRange elements)>
                      body);

/// Combines the `inputs`, which `maps` index, into `output`. Its map is the
/// last, and the loops that it lacks are reductions. `body` takes an element of
/// each input and of the output.
mlir::Value
reduceArrays(IndexBuilder &b, mlir::Value output, mlir::ValueRange inputs,
             llvm::ArrayRef<mlir::AffineMap> maps,
             llvm::function_ref<mlir::Value(mlir::ValueRange)> body);

/// Makes arrays of the same kind as `model`, and frees the memrefs among them.
class Temporaries {
public:
  Temporaries(IndexBuilder &b, mlir::Value model)
      : b(b), areTensors(isa<mlir::TensorType>(model.getType())) {}
  Temporaries(const Temporaries &) = delete;
  ~Temporaries();

  mlir::Value create(mlir::ValueRange shape, mlir::Type element);
  /// One of f32 that holds zeros.
  mlir::Value createZeros(mlir::ValueRange shape);

private:
  IndexBuilder &b;
  bool areTensors;
  Values memrefs;
};

} // namespace qview

#endif // QVIEW_LIB_CONVERSION_QVIEWTOLINALG_ARRAYS_H
