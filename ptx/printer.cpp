#include "ptx/printer.h"

#include <span>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace cudacheck::ptx {
namespace {

void Append(std::string& out, const Operand& operand);

void AppendOperands(std::string& out, std::span<const Operand> operands) {
  for (const Operand& operand : operands) {
    if (&operand != operands.data()) out += ", ";
    Append(out, operand);
  }
}

void AppendBracketed(std::string& out, char open, std::span<const Operand> parts, char close) {
  out += open;
  AppendOperands(out, parts);
  out += close;
}

void AppendOffset(std::string& out, int64_t offset) {
  if (offset != 0) absl::StrAppend(&out, "+", offset);
}

void Append(std::string& out, const Operand& operand) {
  switch (operand.kind) {
    case Operand::Kind::kName:
      if (operand.negated) out += '!';
      out += operand.name;
      return AppendOffset(out, operand.value);
    case Operand::Kind::kInteger:
      return absl::StrAppend(&out, operand.value);
    case Operand::Kind::kFloat32:
      return absl::StrAppend(&out, "0f", absl::Hex(operand.value, absl::kZeroPad8));
    case Operand::Kind::kFloat64:
      return absl::StrAppend(&out, "0d", absl::Hex(operand.value, absl::kZeroPad16));
    case Operand::Kind::kAddress:
      absl::StrAppend(&out, "[", operand.name.empty() ? absl::StrCat(operand.value) : operand.name);
      if (!operand.name.empty()) AppendOffset(out, operand.value);
      if (!operand.parts.empty()) out += ", ";
      AppendOperands(out, operand.parts);
      out += ']';
      return;
    case Operand::Kind::kVector:
      return AppendBracketed(out, '{', operand.parts, '}');
    case Operand::Kind::kList:
      return AppendBracketed(out, '(', operand.parts, ')');
    case Operand::Kind::kPair:
      Append(out, operand.parts[0]);
      out += '|';
      return Append(out, operand.parts[1]);
    case Operand::Kind::kGeneric:
      absl::StrAppend(&out, "generic(", operand.name, ")");
      return AppendOffset(out, operand.value);
    case Operand::Kind::kMasked:
      absl::StrAppend(&out, "0x", absl::Hex(operand.value));
      return AppendBracketed(out, '(', operand.parts, ')');
  }
}

void AppendDirective(std::string& out, std::string_view word) {
  if (!word.empty()) out.append(".").append(word).append(" ");
}

void AppendRows(std::string& out, std::span<const uint64_t> shape,
                std::span<const Operand> values) {
  if (shape.empty()) return Append(out, values.front());
  uint64_t stride = 1;
  for (const uint64_t dimension : shape.subspan(1)) stride *= dimension;
  out += '{';
  for (uint64_t first = 0; first < values.size(); first += stride) {
    if (first != 0) out += ", ";
    AppendRows(out, shape.subspan(1),
               values.subspan(first, std::min<uint64_t>(stride, values.size() - first)));
  }
  out += '}';
}

void AppendDeclaration(std::string& out, const Variable& variable) {
  AppendDirective(out, NameOf(variable.linkage));
  AppendDirective(out, NameOf(variable.space));
  if (variable.managed) out += ".attribute(.managed) ";
  if (variable.alignment != 0) absl::StrAppend(&out, ".align ", variable.alignment, " ");
  if (variable.vector_width != 1) absl::StrAppend(&out, ".v", variable.vector_width, " ");
  AppendDirective(out, NameOf(variable.type));
  if (!variable.attributes.empty()) absl::StrAppend(&out, variable.attributes, " ");
  out += variable.name;
  if (variable.register_count != 0) absl::StrAppend(&out, "<", variable.register_count, ">");
  for (const uint64_t dimension : variable.dimensions) {
    absl::StrAppend(&out, "[", dimension != 0 ? absl::StrCat(dimension) : "", "]");
  }
  if (variable.initializer.empty()) return;
  std::vector<uint64_t> shape = variable.dimensions;
  if (variable.vector_width > 1) shape.push_back(variable.vector_width);
  out += " = ";
  AppendRows(out, shape, variable.initializer);
}

void AppendParameters(std::string& out, std::span<const Variable> parameters) {
  out += '(';
  for (const Variable& parameter : parameters) {
    if (&parameter != parameters.data()) out += ", ";
    AppendDeclaration(out, parameter);
  }
  out += ')';
}

void AppendSignature(std::string& out, const Function& function) {
  AppendDirective(out, NameOf(function.linkage));
  out += function.is_kernel ? ".entry " : ".func ";
  if (!function.results.empty()) {
    AppendParameters(out, function.results);
    out += ' ';
  }
  out += function.name;
  AppendParameters(out, function.parameters);
  for (const FunctionAttribute& attribute : function.attributes) {
    absl::StrAppend(&out, "\n.", attribute.name, attribute.values.empty() ? "" : " ",
                    absl::StrJoin(attribute.values, ", "));
  }
}

// Writes any statement or item, without the newline.
struct Writer {
  std::string& out;

  void operator()(const Instruction& instruction) const {
    if (!instruction.guard.empty()) {
      absl::StrAppend(&out, instruction.guard.negated ? "@!" : "@", instruction.guard.name, " ");
    }
    out += instruction.opcode;
    for (const std::string& modifier : instruction.modifiers) out.append(".").append(modifier);
    if (!instruction.operands.empty()) out += ' ';
    AppendOperands(out, instruction.operands);
    out += ';';
  }
  void operator()(const Label& label) const { absl::StrAppend(&out, label.name, ":"); }
  void operator()(const Variable& variable) const {
    AppendDeclaration(out, variable);
    out += ';';
  }
  void operator()(const Loc&) const {}
  void operator()(const TargetList& list) const {
    absl::StrAppend(&out, list.label, list.calls ? ": .calltargets " : ": .branchtargets ",
                    absl::StrJoin(list.targets, ", "), ";");
  }
  void operator()(const Directive& directive) const { out += directive.text; }
  void operator()(const ScopeBegin&) const { out += '{'; }
  void operator()(const ScopeEnd&) const { out += '}'; }
  void operator()(const Alias& alias) const {
    absl::StrAppend(&out, ".alias ", alias.name, ", ", alias.target, ";");
  }
  void operator()(const Function& function) const {
    AppendSignature(out, function);
    if (!function.defined) {
      out += ';';
      return;
    }
    out += "\n{\n";
    for (const Statement& statement : function.body) {
      if (std::holds_alternative<Loc>(statement)) continue;
      std::visit(*this, statement);
      out += '\n';
    }
    out += '}';
  }
};

}  // namespace

std::string Print(const Module& module) {
  std::string out = absl::StrCat(".version ", module.version, "\n");
  if (!module.targets.empty()) {
    absl::StrAppend(&out, ".target ", absl::StrJoin(module.targets, ", "), "\n");
  }
  out += ".address_size 64\n";
  for (const auto& item : module.items) {
    std::visit(Writer{out}, item);
    out += '\n';
  }
  return out;
}

}  // namespace cudacheck::ptx
