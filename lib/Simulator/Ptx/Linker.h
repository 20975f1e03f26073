//===- Linker.h - Lays out a kernel's code and storage ----------*- C++ -*-===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//

#ifndef QVIEW_LIB_SIMULATOR_PTX_LINKER_H
#define QVIEW_LIB_SIMULATOR_PTX_LINKER_H

#include "Ptx/Module.h"

namespace qview::sim {

/// Gives registers their slots and variables their addresses as they are first
/// used. Recursion is refused, so each function needs only one frame.
class Linker {
public:
  Linker(const syntax::Unit &unit, const syntax::Function &entry,
         size_t &budget);

  Kernel link() &&;

  /// The queries below are about the statement being decoded.
  const syntax::Function &function() const { return *current; }
  Kernel &kernel() { return result; }

  std::optional<Operand> findRegister(const syntax::Operand &name);
  const syntax::Variable *findVariable(std::string_view name) const;
  uint32_t findLabel(std::string_view name) const;
  /// Null for a function that the text does not define.
  const syntax::Function *findCallee(std::string_view name) const;

  Operand constant(uint64_t value, unsigned bits);
  /// A slot for results that nothing reads.
  Operand sink(unsigned bits);
  /// The address within the variable's own space. The parameters of device
  /// functions are in local memory.
  Operand addressOf(const syntax::Variable &variable, uint64_t offset,
                    unsigned bits);
  uint64_t place(const syntax::Variable &variable);
  uint32_t startOf(const syntax::Function &callee) const {
    return starts.at(&callee);
  }
  Operand returnAddressOf(const syntax::Function &callee);

private:
  void collectFunctions(const syntax::Function &caller,
                        std::vector<const syntax::Function *> &callers);
  void placeParameters();
  Operand allocate(unsigned bits);
  uint32_t reserve(uint32_t &size, const syntax::Variable &variable,
                   uint32_t limit);
  /// Calls `find` on each scope from the statement's outwards, until it
  /// succeeds.
  template <typename Find>
  bool searchScopes(Find find) const;

  const syntax::Unit &unit;
  const syntax::Function &entry;
  /// How many more instructions and data bytes the whole module may have.
  size_t &budget;
  Kernel result;
  const syntax::Function *current = nullptr;
  const syntax::Statement *statement = nullptr;

  /// Callees come before their callers.
  std::vector<const syntax::Function *> functions;
  std::map<const syntax::Function *, uint32_t> starts;
  std::map<const syntax::Function *, Operand> returnAddresses;
  std::map<std::pair<const syntax::Variable *, uint32_t>, Operand> registers;
  std::map<std::pair<std::string_view, std::string_view>, Operand> specials;
  std::map<std::pair<uint64_t, unsigned>, Operand> constants;
  std::map<const syntax::Variable *, uint64_t> addresses;
  /// The constants that still lack the start of dynamic shared memory.
  std::vector<size_t> dynamicSharedUses;
  uint32_t dynamicSharedAlignment = 1;
  Operand sinkSlot;
};

/// The bits of `literal` as a value of `type`, if it can be one.
std::optional<uint64_t> literalAs(Literal literal, Type type);

} // namespace qview::sim

#endif // QVIEW_LIB_SIMULATOR_PTX_LINKER_H
