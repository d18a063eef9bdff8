#include "ptx/parser.h"

#include <algorithm>
#include <bit>
#include <limits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "ptx/operand_parser.h"
#include "ptx/scanner.h"

namespace cudacheck::ptx {
namespace {

constexpr uint64_t kMax32 = std::numeric_limits<uint32_t>::max();
// A short row of an initialiser is filled up with zeros. This limits them in the whole module, so
// that a small text cannot ask for much memory.
constexpr uint64_t kMaxImpliedZeros = 1 << 20;

class Parser {
 public:
  explicit Parser(std::string_view text) : in_(text) {}

  absl::StatusOr<Module> Run() {
    if (!in_.AcceptDirective("version")) in_.Fail("expected .version");
    module_.version = in_.Number();
    while (!in_.AtEnd()) ParseItem();
    if (!in_.status().ok()) return in_.status();
    return std::move(module_);
  }

 private:
  void ParseItem() {
    if (in_.Accept(';') || ParseFile()) return;
    if (in_.AcceptDirective("target")) {
      for (std::string& name : ParseNames()) module_.targets.push_back(std::move(name));
    } else if (in_.AcceptDirective("address_size")) {
      if (in_.Unsigned(64) != 64) in_.Fail("only 64-bit addresses are supported");
    } else if (in_.AcceptDirective("section")) {
      const std::string_view name = in_.DottedName();
      in_.Expect('{');
      const std::string_view text = in_.Until('}');
      if (name == kDebugStringSection && module_.debug_strings.empty())
        module_.debug_strings = text;
    } else if (in_.AcceptDirective("alias")) {
      Alias alias{.name = std::string(in_.Name())};
      in_.Expect(',');
      alias.target = in_.Name();
      in_.Expect(';');
      module_.items.emplace_back(std::move(alias));
    } else if (in_.PeekDirective() == "pragma") {
      module_.items.emplace_back(ParseVerbatim(""));
    } else {
      const Linkage linkage = ParseLinkage();
      if (in_.PeekDirective() == "entry" || in_.PeekDirective() == "func") {
        module_.items.emplace_back(ParseFunction(linkage));
      } else {
        ParseDeclarations(linkage, module_.items);
      }
    }
  }

  bool ParseFile() {
    if (!in_.AcceptDirective("file")) return false;
    std::string& path = module_.files[in_.Unsigned(kMax32)];
    path = in_.String();
    if (in_.Peek() == '"') {  // a folder, then a name
      const std::string name = in_.String();
      path = name.starts_with('/') ? name : absl::StrCat(path, "/", name);
    }
    while (in_.Accept(',')) in_.Number();  // time and size
    return true;
  }

  std::vector<std::string> ParseNames() {
    std::vector<std::string> names;
    do {
      names.emplace_back(in_.Name());
    } while (in_.Accept(','));
    return names;
  }

  Directive ParseVerbatim(std::string_view label) {
    std::string text(label);
    if (!text.empty()) text += ": ";
    return {text.append(in_.Until(';')).append(";")};
  }

  Linkage ParseLinkage() {
    const std::optional<Linkage> linkage = LinkageNamed(in_.PeekDirective());
    if (linkage) in_.Directive();
    return linkage.value_or(Linkage::kInternal);
  }

  // Everything before the name.
  Variable ParseQualifiers(Linkage linkage) {
    Variable variable{.linkage = linkage};
    const std::optional<StateSpace> space = StateSpaceNamed(in_.PeekDirective());
    if (!space) in_.Fail("expected a declaration");
    in_.Directive();
    variable.space = space.value_or(StateSpace::kReg);
    bool typed = false;
    std::string& others = variable.attributes;
    while (in_.Peek() == '.') {
      const std::string word(in_.Directive());
      if (const std::optional<Type> type = TypeNamed(word)) {
        variable.type = *type;
        typed = true;
      } else if (word == "align") {
        const uint64_t alignment = in_.Unsigned(kMax32);
        if (!std::has_single_bit(alignment)) in_.Fail("an alignment is no power of two");
        if (others.starts_with(".ptr")) {
          absl::StrAppend(&others, " .align ", alignment);
        } else {
          variable.alignment = alignment;
        }
      } else if (word == "v2" || word == "v4" || word == "v8") {
        variable.vector_width = word[1] - '0';
      } else if (word == "attribute") {
        in_.Expect('(');
        if (!in_.AcceptDirective("managed")) in_.Fail("unknown attribute");
        in_.Expect(')');
        variable.managed = true;
      } else if (word == "ptr" || (!others.empty() && StateSpaceNamed(word))) {
        absl::StrAppend(&others, others.empty() ? "." : " .", word);
      } else {
        in_.Fail(absl::StrCat("unknown qualifier .", word));
      }
    }
    if (!typed) in_.Fail("a declaration has no type");
    return variable;
  }

  void ParseDeclarator(Variable& variable) {
    variable.name = in_.Name();
    if (in_.Accept('<')) {
      variable.register_count = in_.Unsigned(kMaxRegistersInRun);
      in_.Expect('>');
    }
    uint64_t bytes = variable.Size();
    while (in_.Accept('[')) {
      const uint64_t dimension = in_.Peek() == ']' ? 0 : in_.Unsigned(kMaxVariableBytes / bytes);
      in_.Expect(']');
      bytes *= std::max<uint64_t>(dimension, 1);
      variable.dimensions.push_back(dimension);
      if (variable.dimensions.size() >= kMaxNesting) in_.Fail("too many dimensions");
    }
  }

  template <typename Items>
  void ParseDeclarations(Linkage linkage, Items& items) {
    const Variable qualifiers = ParseQualifiers(linkage);
    do {
      Variable variable = qualifiers;
      ParseDeclarator(variable);
      if (in_.Accept('=')) ParseInitializer(variable);
      items.emplace_back(std::move(variable));
    } while (in_.Accept(','));
    in_.Expect(';');
  }

  void ParseInitializer(Variable& variable) {
    std::vector<uint64_t> shape = variable.dimensions;
    if (variable.vector_width > 1) shape.push_back(variable.vector_width);
    if (shape.size() > 1 && std::find(shape.begin() + 1, shape.end(), 0) != shape.end()) {
      return in_.Fail("only the first dimension may be left out");
    }
    const uint64_t rows = ParseRows(shape, 0, 0, variable.initializer);
    if (!shape.empty() && shape[0] == 0) {
      variable.dimensions[0] = 1;
      if (rows > kMaxVariableBytes / variable.Size()) in_.Fail("a variable is too large");
      variable.dimensions[0] = rows;
    }
  }

  // Reads the part of an initialiser that starts at element `first`; returns its number of rows.
  uint64_t ParseRows(const std::vector<uint64_t>& shape, size_t level, uint64_t first,
                     std::vector<Operand>& values) {
    if (level == shape.size()) {
      implied_zeros_ += first - values.size();
      if (implied_zeros_ > kMaxImpliedZeros) {
        in_.Fail("initialisers leave out too many elements");
        return 0;
      }
      values.resize(first, Operand{.kind = Operand::Kind::kInteger});
      values.push_back(ParseInitialValue(in_));
      return 1;
    }
    uint64_t stride = 1;
    for (size_t inner = level + 1; inner < shape.size(); ++inner) stride *= shape[inner];
    in_.Expect('{');
    uint64_t rows = 0;
    if (in_.Accept('}')) return rows;
    do {
      if (rows == (shape[level] != 0 ? shape[level] : kMaxVariableBytes / stride)) {
        in_.Fail("an initialiser has too many elements");
        break;
      }
      ParseRows(shape, level + 1, first + rows++ * stride, values);
    } while (in_.Accept(','));
    in_.Expect('}');
    return rows;
  }

  std::vector<Variable> ParseParameters() {
    std::vector<Variable> parameters;
    if (!in_.Accept('(') || in_.Accept(')')) return parameters;
    do {
      ParseDeclarator(parameters.emplace_back(ParseQualifiers(Linkage::kInternal)));
    } while (in_.Accept(','));
    in_.Expect(')');
    return parameters;
  }

  Function ParseFunction(Linkage linkage) {
    Function function{.linkage = linkage, .is_kernel = in_.Directive() == "entry"};
    function.results = ParseParameters();
    function.name = in_.Name();
    function.parameters = ParseParameters();
    while (in_.Peek() == '.') {
      if (in_.PeekDirective() == "pragma") {
        function.body.emplace_back(ParseVerbatim(""));
        continue;
      }
      FunctionAttribute& attribute = function.attributes.emplace_back();
      attribute.name = in_.Directive();
      if (!in_.AtDigit()) continue;
      do {
        attribute.values.push_back(in_.Unsigned(kMax32));
      } while (in_.Accept(','));
    }
    function.defined = in_.Accept('{');
    if (function.defined) {
      ParseScope(function.body);
    } else {
      function.body.clear();
      in_.Expect(';');
    }
    return function;
  }

  void ParseScope(std::vector<Statement>& body) {
    const Scanner::Nesting nesting(in_);
    while (!in_.AtEnd() && in_.Peek() != '}') {
      if (in_.Accept('{')) {
        body.emplace_back(ScopeBegin{});
        ParseScope(body);
        body.emplace_back(ScopeEnd{});
      } else if (in_.Peek() == '.') {
        ParseDirective(body);
      } else if (!in_.Accept(';')) {
        ParseLabelOrInstruction(body);
      }
    }
    in_.Expect('}');
  }

  void ParseDirective(std::vector<Statement>& body) {
    if (in_.AcceptDirective("loc")) {
      body.emplace_back(ParseLoc());
    } else if (in_.PeekDirective() == "pragma") {
      body.emplace_back(ParseVerbatim(""));
    } else if (!ParseFile()) {
      ParseDeclarations(ParseLinkage(), body);
    }
  }

  Position ParsePosition() {
    Position position;
    position.file = in_.Unsigned(kMax32);
    position.line = in_.Unsigned(kMax32);
    position.column = in_.Unsigned(kMax32);
    return position;
  }

  Loc ParseLoc() {
    Loc loc{.position = ParsePosition()};
    while (in_.Accept(',')) {
      const std::string_view key = in_.Name();
      if (key == "function_name") {
        Operand label{.name = std::string(in_.DottedName())};
        if (in_.Accept('+')) label.value = static_cast<int64_t>(in_.Unsigned(kMax32));
        loc.function_name = std::move(label);
      } else if (key == "inlined_at") {
        loc.inlined_at = ParsePosition();
      } else {
        in_.Fail("unknown part of .loc");
      }
    }
    return loc;
  }

  void ParseLabelOrInstruction(std::vector<Statement>& body) {
    Instruction instruction;
    if (in_.Accept('@')) {
      instruction.guard.negated = in_.Accept('!');
      instruction.guard.name = in_.Name();
    }
    const std::string_view word = in_.Name();
    if (instruction.guard.empty() && in_.Accept(':')) return ParseLabelled(word, body);
    instruction.opcode = word;
    if (in_.Peek() == '.') instruction.modifiers.reserve(2);
    while (in_.Peek() == '.') instruction.modifiers.emplace_back(in_.Directive());
    if (in_.Peek() != ';') {
      instruction.operands.reserve(3);
      do {
        instruction.operands.push_back(ParseOperand(in_, word == "call"));
      } while (in_.Accept(','));
    }
    in_.Expect(';');
    body.emplace_back(std::move(instruction));
  }

  void ParseLabelled(std::string_view label, std::vector<Statement>& body) {
    const std::string_view directive = in_.PeekDirective();
    if (directive == "callprototype") {
      body.emplace_back(ParseVerbatim(label));
    } else if (directive == "branchtargets" || directive == "calltargets") {
      in_.Directive();
      body.emplace_back(TargetList{std::string(label), directive == "calltargets", ParseNames()});
      in_.Expect(';');
    } else {
      body.emplace_back(Label{std::string(label)});
    }
  }

  Scanner in_;
  Module module_;
  uint64_t implied_zeros_ = 0;
};

}  // namespace

absl::StatusOr<Module> Parse(std::string_view text) {
  if (text.size() > kMaxTextBytes) {
    return absl::InvalidArgumentError(
        absl::StrCat("the PTX is over the limit of ", kMaxTextBytes >> 20, " MiB"));
  }
  return Parser(text).Run();
}

}  // namespace cudacheck::ptx
