#include "engine/run/detour.h"

#include <algorithm>
#include <set>

#include "absl/container/flat_hash_set.h"
#include "engine/code/kernel_code.h"

namespace cudacheck::engine {
namespace {

constexpr int kDeepestCall = 6;

bool IsInvisible(const Op& op, int depth) {
  if (op.info->effect != Effect::kCall) return op.info->effect != Effect::kVisible;
  // The math library's helpers only compute, though some hand a second result back by pointer.
  if (op.call->callee->source->name.starts_with("__internal_")) return true;
  return depth < kDeepestCall && std::ranges::all_of(op.call->callee->ops, [&](const Op& inner) {
           return IsInvisible(inner, depth + 1);
         });
}

}  // namespace

// The walk goes lowest op first, as a warp's lanes do. It is at the join when just one way is left,
// and that leads beyond all that it has seen.
std::optional<Detour> DetourFrom(const Op& branch) {
  if (branch.info->effect != Effect::kBranch) return std::nullopt;
  Detour detour;
  std::set<const Op*> ahead = {&branch};
  absl::flat_hash_set<const Op*> seen = {&branch};
  const Op* furthest = &branch;
  bool looks_up = false, fills_array = false;
  do {
    const Op* op = ahead.extract(ahead.begin()).value();
    const Effect effect = op->info->effect;
    if (effect == Effect::kReturn || !IsInvisible(*op, 0)) return std::nullopt;
    furthest = std::max(furthest, op);
    looks_up |= effect == Effect::kLookUp;
    fills_array |= effect == Effect::kArrayStore;
    if (op->info->results != 0 || effect == Effect::kFrameStore) detour.assignments.push_back(op);
    const bool jumps = effect == Effect::kJump || effect == Effect::kBranch;
    if (jumps && seen.insert(op->target).second) ahead.insert(op->target);
    if (effect != Effect::kJump && seen.insert(op + 1).second) ahead.insert(op + 1);
  } while (ahead.size() > 1 || (!ahead.empty() && *ahead.begin() < furthest));
  // Which elements the other side would have stored is unknown, so they cannot be made undefined.
  // That is harmless for scratch space that is read back, as in the argument reduction of sinf.
  if (ahead.empty() || (fills_array && !looks_up)) return std::nullopt;
  detour.join = *ahead.begin();
  return detour;
}

}  // namespace cudacheck::engine
