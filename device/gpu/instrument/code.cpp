#include "device/gpu/instrument/code.h"

#include <algorithm>

#include "absl/strings/str_join.h"
#include "device/gpu/instrument/layout.h"
#include "ptx/parser.h"

namespace cudacheck::gpu {

std::string GuardOf(const ptx::Instruction& instruction) {
  if (instruction.guard.empty()) return {};
  return absl::StrCat(instruction.guard_negated ? "@!" : "@", instruction.guard, " ");
}

const std::string* TargetOf(const Step& step) {
  const ptx::Instruction* branch = step.instruction();
  if (branch == nullptr || branch->opcode != "bra" || branch->operands.empty()) return nullptr;
  return &branch->operands[0].name;
}

std::string Builder::NewRegister(ptx::Type type) {
  auto run = std::ranges::find(runs_, type, &ptx::Variable::type);
  if (run == runs_.end()) {
    run = runs_.insert(run, {.type = type,
                             .name = absl::StrCat("%cc_", std::string(ptx::NameOf(type)), "_"),
                             .register_count = 1});
    registers_.Declare(*run);
  }
  return absl::StrCat(run->name, run->register_count++);
}

std::string Builder::NewName() { return absl::StrCat("__cc", names_++); }

void Builder::EmitText(const std::string& text) {
  absl::StatusOr<std::vector<ptx::Statement>> statements = ptx::ParseStatements(text);
  // Only a malformed original leads here. The text stays, for the driver to refuse.
  if (!statements.ok()) return Add({ptx::Directive{text}});
  for (ptx::Statement& statement : *statements) Add({std::move(statement)});
}

void Builder::Call(const char* routine, const Values& arguments, const Values& results) {
  std::string text = "{";
  std::vector<std::string> names;
  for (const auto& [bytes, value] : arguments) {
    absl::SubstituteAndAppend(&text, ".param .b$0 $1; st.param.b$0 [$1], $2;", 8 * bytes,
                              names.emplace_back(NewName()), value);
  }
  const std::string result = NewName();
  const int width = results.front().first;
  if (results.size() == 1) {
    absl::SubstituteAndAppend(&text, ".param .b$0 $1;", 8 * width, result);
  } else {
    absl::SubstituteAndAppend(&text, ".param .align $0 .b8 $1[$2];", width, result,
                              width * results.size());
  }
  absl::SubstituteAndAppend(&text, "call ($0), $1, ($2);", result, routine,
                            absl::StrJoin(names, ","));
  for (size_t i = 0; i < results.size(); ++i) {
    absl::SubstituteAndAppend(&text, "ld.param.b$0 $1, [$2+$3];", 8 * width, results[i].second,
                              result, width * i);
  }
  EmitText(text + "}");
}

std::string Builder::ToGeneric(const std::string& address, std::optional<ptx::StateSpace> window) {
  std::string wide = registers_.WidthOf(address) == 4
                         ? Value(ptx::Type::kB64, "cvt.u64.u32 $0, $1;", address)
                         : address;
  if (!window) return wide;
  return Value(ptx::Type::kB64, "cvta.$1.u64 $0, $2;", std::string(ptx::NameOf(*window)), wide);
}

std::string Builder::Limit(const std::string& size, int64_t bytes, uint32_t bits) {
  const ptx::Type type = bits == 64 ? ptx::Type::kB64 : ptx::Type::kB32;
  const std::string plain = bits == 64 ? Value(type, "and.b64 $0, $1, ~$2;", size,
                                               ObjectBounds::kAbuts | ObjectBounds::kPadded)
                                       : size;
  return Value(type, "max.s$1 $0, $2, 0;", bits,
               Value(type, "sub.s$1 $0, $2, $3;", bits, plain, bytes - 1));
}

std::vector<ptx::Statement> Builder::Finish(Code code) const {
  std::vector<ptx::Statement> body(runs_.begin(), runs_.end());
  body.reserve(body.size() + code.size());
  for (Step& step : code) body.push_back(std::move(step.statement));
  return body;
}

}  // namespace cudacheck::gpu
