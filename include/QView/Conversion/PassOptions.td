//===- PassOptions.td - Options that passes share ----------*- tablegen -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_CONVERSION_PASSOPTIONS_TD
#define QVIEW_CONVERSION_PASSOPTIONS_TD

include "mlir/Pass/PassBase.td"

def ChipOption : Option<"chip", "chip", "std::string", [{"sm_90a"}],
                        "The GPU to compile for">;

def CpAsyncOption : Option<"cpAsync", "cp-async", "bool", "false",
                           "Copy tiles with cp.async and plain stores, not TMA">;

def KeepHostOption : Option<"keepHost", "keep-host", "bool", "false",
                            "The host compiles its own code">;

#endif // QVIEW_CONVERSION_PASSOPTIONS_TD
