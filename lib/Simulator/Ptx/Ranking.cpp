//===- Ranking.cpp - The order in which diverged lanes run ----------------===//
//
// SPDX-License-Identifier: Apache-2.0 WITH LLVM-exception
//
//===----------------------------------------------------------------------===//
//
// Compilers move cold blocks to the end of a function, so running the lowest
// address first would let lanes race past a join. Blocks are ranked in
// topological order instead, each loop before what follows it.
//
//===----------------------------------------------------------------------===//

#include "Ptx/Module.h"

#include <queue>

namespace qview::sim {
namespace {

struct BasicBlock {
  uint32_t begin = 0;
  uint32_t end = 0;
  std::vector<uint32_t> successors;
  std::vector<uint32_t> predecessors;
  /// The blocks whose edges to this one close a loop.
  std::vector<uint32_t> latches;
  unsigned loopDepth = 0;
};

std::vector<BasicBlock> findBlocks(std::vector<Instruction> &code,
                                   uint32_t begin, uint32_t end) {
  code[begin].isJoin = true;
  for (uint32_t pc = begin; pc < end; ++pc) {
    if (code[pc].isBranch)
      code[code[pc].target].isJoin = true;
    if ((code[pc].isBranch || !code[pc].fallsThrough) && pc + 1 < end)
      code[pc + 1].isJoin = true;
  }
  std::vector<BasicBlock> blocks;
  std::vector<uint32_t> blockAt(end - begin);
  for (uint32_t pc = begin; pc < end; ++pc) {
    if (code[pc].isJoin)
      blocks.emplace_back().begin = pc;
    blocks.back().end = pc + 1;
    blockAt[pc - begin] = blocks.size() - 1;
  }
  for (BasicBlock &block : blocks) {
    const Instruction &last = code[block.end - 1];
    if (last.isBranch)
      block.successors.push_back(blockAt[last.target - begin]);
    if ((last.fallsThrough || last.guard.bits) && block.end < end)
      block.successors.push_back(blockAt[block.end - begin]);
  }
  return blocks;
}

/// Moves the edges that close loops from `successors` to `latches`, and records
/// the predecessors along the other reachable edges.
void cutLoops(std::vector<BasicBlock> &blocks) {
  enum State : uint8_t { New, Open, Done };
  std::vector<State> states(blocks.size(), New);
  std::vector<std::pair<uint32_t, unsigned>> stack = {{0, 0}};
  states[0] = Open;
  while (!stack.empty()) {
    auto &[index, edge] = stack.back();
    std::vector<uint32_t> &successors = blocks[index].successors;
    if (edge == successors.size()) {
      states[index] = Done;
      stack.pop_back();
      continue;
    }
    uint32_t next = successors[edge];
    if (states[next] == Open) {
      blocks[next].latches.push_back(index);
      successors.erase(successors.begin() + edge);
      continue;
    }
    ++edge;
    blocks[next].predecessors.push_back(index);
    if (states[next] == New) {
      states[next] = Open;
      stack.emplace_back(next, 0);
    }
  }
}

void measureLoopDepths(std::vector<BasicBlock> &blocks) {
  // Depth only improves the order, so absurd nesting may go unmeasured.
  constexpr unsigned maxDepth = 32;
  std::vector<uint32_t> lastHeader(blocks.size(), UINT32_MAX);
  for (uint32_t header = 0; header < blocks.size(); ++header) {
    std::vector<uint32_t> work = blocks[header].latches;
    while (!work.empty()) {
      uint32_t index = work.back();
      work.pop_back();
      BasicBlock &block = blocks[index];
      if (lastHeader[index] == header || block.loopDepth == maxDepth)
        continue;
      lastHeader[index] = header;
      ++block.loopDepth;
      if (index != header)
        work.insert(work.end(), block.predecessors.begin(),
                    block.predecessors.end());
    }
  }
}

} // namespace

void rankInstructions(std::vector<Instruction> &code, uint32_t begin,
                      uint32_t end, uint32_t firstRank) {
  std::vector<BasicBlock> blocks = findBlocks(code, begin, end);
  cutLoops(blocks);
  measureLoopDepths(blocks);

  auto runsLater = [&](uint32_t a, uint32_t b) {
    return std::pair(blocks[a].loopDepth, b) <
           std::pair(blocks[b].loopDepth, a);
  };
  std::priority_queue<uint32_t, std::vector<uint32_t>, decltype(runsLater)>
      ready(runsLater);
  std::vector<size_t> rankedPredecessors(blocks.size());
  for (ready.push(0); !ready.empty();) {
    const BasicBlock &block = blocks[ready.top()];
    ready.pop();
    for (uint32_t pc = block.begin; pc < block.end; ++pc)
      code[pc].rank = firstRank++;
    for (uint32_t next : block.successors)
      if (++rankedPredecessors[next] == blocks[next].predecessors.size())
        ready.push(next);
  }
}

} // namespace qview::sim
