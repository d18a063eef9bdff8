// cp.async. The copy happens at once, so there is nothing to wait for.
#include "engine/instructions/instructions.h"

namespace cudacheck::engine {

void LowerAsyncCopy(Builder& b) {
  if (!b.Take("async") || b.Has("bulk")) return b.Refuse();
  if (b.Take("mbarrier")) return LowerMbarrier(b);
  if (b.TakeOneOf({"commit_group", "wait_group", "wait_all"}) >= 0) return;
  b.TakeOneOf({"ca", "cg"});
  const size_t operands = b.operand_count() - b.Has("L2::cache_hint");
  b.TakeAllStartingWith("L2::");
  const uint32_t size = b.operand(2).value;
  const Location to = b.Locate(b.operand(0), b.TakeSpace(), 4);
  const Location from = b.Locate(b.operand(1), b.TakeSpace(), 4);
  if (size != 4 && size != 8 && size != 16) return b.Refuse();

  // A fourth operand says how many bytes are read; the rest are zeros.
  const ptx::Operand& read = b.operand(operands > 3 ? 3 : 2);
  if (read.kind != ptx::Operand::Kind::kInteger || (read.value != size && read.value != 0)) {
    return b.Refuse("an asynchronous copy that is partly filled with zeros");
  }
  std::vector<Value> words;
  for (uint32_t i = 0; i < size / 4; ++i)
    words.push_back(read.value != 0 ? b.Temporary(Width::k32) : b.Constant(0));
  if (read.value != 0) EmitLoad(b, from, Type::kB32, words);
  EmitStore(b, to, Type::kB32, words);
}

}  // namespace cudacheck::engine
