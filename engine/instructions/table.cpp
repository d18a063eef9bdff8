// Which lowering serves which opcode.
#include <algorithm>

#include "base/text.h"
#include "engine/decode/decoder.h"
#include "engine/decode/stack_frame.h"
#include "engine/instructions/instructions.h"

namespace cudacheck::engine {
namespace {

struct Entry {
  std::string_view opcodes;  // separated by commas
  Lowering general;
  Lowering floating = nullptr;  // if its type is f32 or f64
  Lowering half = nullptr;
};

constexpr Entry kInstructions[] = {
    {"mov", LowerMove},
    {"ld, ldu", LowerLoad},
    {"st", LowerStore},
    {"add, sub, addc, subc", LowerAddOrSubtract, LowerFloatArithmetic, LowerHalf},
    {"mul, mad, madc", LowerMultiply, LowerFloatArithmetic, LowerHalf},
    {"fma", nullptr, LowerFloatArithmetic, LowerHalf},
    {"setp, set", LowerCompare},
    {"cvt", LowerConvert},
    {"cvta", LowerCvta},
    {"and, or, xor", LowerLogic},
    {"shl, shr", LowerShift},
    {"selp", LowerSelect},
    {"not, cnot", LowerNot},
    {"div, rem", LowerDivide, LowerFloatArithmetic},
    {"min, max", LowerMinOrMax, LowerFloatMinOrMax, LowerHalf},
    {"abs, neg, copysign", LowerAbsOrNeg, LowerFloatSign, LowerHalf},
    {"rcp, sqrt, rsqrt, sin, cos, lg2, ex2, tanh", nullptr, LowerFloatFunction, LowerHalf},
    {"testp", nullptr, LowerTestp},
    {"slct", LowerSlct},
    {"mul24, mad24", LowerMultiply24},
    {"sad", LowerSad},
    {"dp4a, dp2a", LowerDotProduct},
    {"vadd2, vsub2, vabsdiff2, vavrg2, vmin2, vmax2, vadd4, vsub4, vabsdiff4, vavrg4, vmin4, vmax4",
     LowerPackedVideo},
    {"vadd, vshl, vshr", LowerScalarVideo},
    {"shf", LowerFunnelShift},
    {"lop3", LowerLop3},
    {"popc, clz, bfind, brev", LowerBitCount},
    {"bfe, bfi", LowerBitField},
    {"bmsk, szext", LowerBitMask},
    {"prmt", LowerPermute},
    {"fns", LowerFindNthBit},
    {"isspacep", LowerIsSpace},
    {"atom, red", LowerAtomic},
    {"membar, fence", LowerFence},
    {"cp", LowerAsyncCopy},
    {"alloca, stacksave, stackrestore", LowerStack},
    {"shfl", LowerShuffle},
    {"vote", LowerVote},
    {"match", LowerMatch},
    {"redux", LowerRedux},
    {"activemask", LowerActiveMask},
    {"bar, barrier", LowerBarrier},
    {"call", LowerCall},
    {"ret", LowerReturn},
    {"exit", LowerExit},
    {"trap, brkpt", LowerTrap},
    {"brx", LowerIndexedBranch},
    {"nanosleep", LowerSleep},
    {"mbarrier", LowerMbarrier},
    {"elect", LowerElect},
    {"createpolicy", LowerCreatePolicy},
    {"clusterlaunchcontrol", LowerLaunchControl},
    {"mapa", LowerMapAddress},
    {"getctarank", LowerRankOfAddress},
    {"wmma", LowerWmma},
    {"mma", LowerMatrixProduct},
    {"ldmatrix, stmatrix", LowerMatrixRows},
    {"movmatrix", LowerTranspose},
};

}  // namespace

void LowerInstruction(Builder& b) {
  const ptx::OpcodeClass opcode = ptx::ClassOf(b.opcode());
  if (opcode == ptx::OpcodeClass::kHint) return LowerHint(b);
  if (opcode == ptx::OpcodeClass::kTexture) return LowerTexture(b);
  if (opcode == ptx::OpcodeClass::kTensorCore) return b.Refuse("asynchronous tensor cores");
  if (b.Has("u16x2") || b.Has("s16x2")) return LowerPackedIntegers(b);
  if (b.Take("f32x2")) return LowerFloatPairs(b);
  if (b.opcode() == "st" && b.Take("bulk")) return LowerBulkStore(b);
  if (ptx::IsOneOf(b.instruction(), {"st", "red"}) && b.Take("async")) return LowerAsyncUpdate(b);
  const Entry* entry = std::ranges::find_if(
      kInstructions, [&](const Entry& each) { return MatchesAny(each.opcodes, b.opcode()); });
  if (entry == std::end(kInstructions)) return b.Refuse();
  Lowering lowering = entry->general;
  if (entry->floating != nullptr && IsFloat(b.PeekType())) {
    lowering = IsHalf(b.PeekType()) ? entry->half : entry->floating;
  }
  lowering != nullptr ? lowering(b) : b.Refuse();
}

}  // namespace cudacheck::engine
