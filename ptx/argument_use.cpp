#include "ptx/argument_use.h"

#include <algorithm>
#include <deque>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "ptx/flat_function.h"
#include "ptx/instructions.h"

namespace cudacheck::ptx {
namespace {

// The argument words that a value was computed from, one bit each.
using Taint = uint64_t;
constexpr size_t kTrackedWords = 63;
constexpr Taint kLoaded = Taint{1} << kTrackedWords;  // from 64 bits in memory

class Analysis {
 public:
  Analysis(const Function& kernel, std::span<const Module> modules) {
    for (const Module& module : modules) {
      for (const auto& item : module.items) {
        const auto* function = std::get_if<Function>(&item);
        if (function == nullptr || !function->defined) continue;
        const auto [entry, first] = defined_.emplace(function->name, function);
        if (!first && entry->second != nullptr && function->linkage == Linkage::kInternal) {
          entry->second = nullptr;  // two files' static functions
        }
      }
    }
    size_t next = 0;
    for (const Variable& parameter : kernel.parameters) {
      first_word_[parameter.name] = {next, parameter.Size() / 8};
      next += parameter.Size() / 8;
    }
    Reach(kernel);
    while (std::exchange(changed_, false)) {
      // Visiting adds frames.
      for (size_t i = 0; i < frames_.size(); ++i) {  // NOLINT(modernize-loop-convert)
        for (const Statement& statement : frames_[i].flat.function.body) {
          if (const auto* instruction = std::get_if<Instruction>(&statement)) {
            Visit(frames_[i], *instruction);
          }
        }
      }
    }
  }

  ArgumentUses Result(const Function& kernel) const {
    ArgumentUses uses{.writes_only_through_arguments = (exposed_ & kLoaded) == 0};
    size_t word = 0;
    for (const Variable& parameter : kernel.parameters) {
      std::vector<WordUse>& words = uses.words.emplace_back();
      for (size_t i = 0; i < std::min<uint64_t>(parameter.Size() / 8, 4096); ++i, ++word) {
        const bool known = word < kTrackedWords && (exposed_ >> word & 1) == 0;
        words.push_back(!known                     ? WordUse::kUnknown
                        : (read_ >> word & 1) != 0 ? WordUse::kOnlyRead
                                                   : WordUse::kUnused);
      }
    }
    return uses;
  }

 private:
  struct Frame {
    FlatFunction flat;
    absl::flat_hash_map<std::string, Taint> taints;
    absl::flat_hash_map<std::string, std::string> parameter_addresses;
  };

  Frame* Reach(const Function& function) {
    const auto [entry, first] = reached_.emplace(&function, nullptr);
    if (!first) return entry->second;
    absl::StatusOr<FlatFunction> flat = Flatten(function);
    if (!flat.ok()) {
      exposed_ = ~Taint{0};
      return nullptr;
    }
    changed_ = true;
    return entry->second = &frames_.emplace_back(Frame{*std::move(flat)});
  }

  static Taint Words(size_t first, size_t count) {
    Taint taint = 0;
    for (size_t word = first; word < first + count && word <= kTrackedWords; ++word) {
      taint |= Taint{1} << word;
    }
    return first > kTrackedWords ? kLoaded : taint;
  }

  Taint Of(const Frame& frame, const Operand& operand) const {
    Taint taint = 0;
    ForEachNamed(operand, [&](const Operand& named) {
      if (const auto found = frame.taints.find(named.name); found != frame.taints.end()) {
        taint |= found->second;
      } else if (const auto words = first_word_.find(named.name); words != first_word_.end()) {
        taint |= Words(words->second.first, words->second.second);
      }
    });
    return taint;
  }

  void Add(Frame& frame, const std::string& name, Taint taint) {
    if (taint == 0) return;
    Taint& known = frame.taints[name];
    changed_ |= (known | taint) != known;
    known |= taint;
  }

  void VisitParameterLoad(Frame& frame, const Instruction& load) {
    const Operand& address = load.operands[1];
    const auto alias = frame.parameter_addresses.find(address.name);
    const auto words =
        first_word_.find(alias != frame.parameter_addresses.end() ? alias->second : address.name);
    uint64_t offset = address.value;
    ForEachDestination(load, [&](const Operand& destination) {
      if (words == first_word_.end()) {
        Add(frame, destination.name, Of(frame, address));
      } else if (offset / 8 < words->second.second) {
        Add(frame, destination.name, Words(words->second.first + offset / 8, 1));
      }
      offset += SizeOf(SourceType(load).value_or(Type::kB8));
    });
  }

  void VisitCall(Frame& frame, const CallParts& call) {
    const auto found = defined_.find(call.callee->name);
    Frame* callee =
        found != defined_.end() && found->second != nullptr ? Reach(*found->second) : nullptr;
    const std::vector<Operand> none;
    const std::vector<Operand>& arguments =
        call.arguments != nullptr ? call.arguments->parts : none;
    Taint result = kLoaded;
    if (callee != nullptr && callee->flat.function.parameters.size() == arguments.size()) {
      for (size_t i = 0; i < arguments.size(); ++i) {
        Add(*callee, callee->flat.function.parameters[i].name, Of(frame, arguments[i]));
      }
      result = 0;
      for (const Variable& value : callee->flat.function.results) {
        result |= Of(*callee, {.name = value.name});
      }
    } else if (call.callee->name != "vprintf" && call.callee->name != "__assertfail") {
      exposed_ |= kLoaded;
      for (const Operand& argument : arguments) exposed_ |= Of(frame, argument);
    }
    if (call.results == nullptr) return;
    for (const Operand& value : call.results->parts) Add(frame, value.name, result);
  }

  void Visit(Frame& frame, const Instruction& instruction) {
    if (const std::optional<CallParts> call = PartsOfCall(instruction))
      return VisitCall(frame, *call);
    const std::vector<Operand>& operands = instruction.operands;
    if (operands.size() == 2 && SpaceOf(instruction) == StateSpace::kParam) {
      if (instruction.opcode == "ld") return VisitParameterLoad(frame, instruction);
      if (instruction.opcode == "st") return Add(frame, operands[0].name, Of(frame, operands[1]));
    }
    if (instruction.opcode == "mov" && operands.size() == 2 && operands[1].value == 0 &&
        first_word_.contains(operands[1].name)) {
      frame.parameter_addresses[operands[0].name] = operands[1].name;
    }
    Taint taint = 0;
    for (size_t i = HasDestination(instruction) ? 1 : 0; i < operands.size(); ++i) {
      // A stored value that is too narrow to be a pointer does not matter.
      const bool stored = i > 0 && operands[i].kind != Operand::Kind::kAddress &&
                          IsOneOf(instruction, {"st", "atom", "red"});
      const std::optional<Type> type = SourceType(instruction);
      if (!stored) {
        taint |= Of(frame, operands[i]);
      } else if (type != Type::kF32 && type != Type::kF64) {
        exposed_ |= Of(frame, operands[i]) & ~kLoaded;
      }
    }
    if (IsOneOf(instruction, {"setp", "bra", "bar", "barrier"})) return;
    const bool computes = IsPure(instruction) || instruction.opcode == "shfl";
    if (!computes) (IsOneOf(instruction, {"ld", "ldu"}) ? read_ : exposed_) |= taint;
    // The fields of a struct whose address was taken are loaded like memory.
    if (instruction.opcode == "cvta" && SpaceOf(instruction) == StateSpace::kParam)
      exposed_ |= taint;
    ForEachDestination(instruction, [&](const Operand& destination) {
      const bool wide = frame.flat.registers.WidthOf(destination.name) >= 8 &&
                        SourceType(instruction) != Type::kF64 && TransferSize(instruction) >= 8;
      Add(frame, destination.name, computes ? taint : wide ? kLoaded : 0);
    });
  }

  absl::flat_hash_map<std::string, const Function*> defined_;
  absl::flat_hash_map<std::string, std::pair<size_t, size_t>> first_word_;  // and their number
  absl::flat_hash_map<const Function*, Frame*> reached_;
  std::deque<Frame> frames_;
  Taint read_ = 0;
  Taint exposed_ = 0;  // written through, stored, or given to unknown code
  bool changed_ = false;
};

}  // namespace

ArgumentUses UsesOfArguments(const Function& kernel, std::span<const Module> modules) {
  return Analysis(kernel, modules).Result(kernel);
}

}  // namespace cudacheck::ptx
