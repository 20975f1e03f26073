//===- ChipOption.td - The option that names a chip --------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CHIP_CHIPOPTION_TD
#define QVIEW_CHIP_CHIPOPTION_TD

include "mlir/Pass/PassBase.td"

def ChipOption : Option<"chip", "chip", "std::string", [{"sm_90a"}],
                        "The GPU to compile for">;

def CpAsyncOption : Option<"cpAsync", "cp-async", "bool", "false",
                           "Copy tiles with cp.async and plain stores, not TMA">;

#endif // QVIEW_CHIP_CHIPOPTION_TD
