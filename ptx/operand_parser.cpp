#include "ptx/operand_parser.h"

#include <algorithm>
#include <bit>
#include <charconv>

#include "absl/strings/ascii.h"

namespace cudacheck::ptx {
namespace {

using Kind = Operand::Kind;

// The value of a constant expression. Integers have 64 bits, and are signed unless said otherwise.
struct Literal {
  Operand ToOperand() const { return {.kind = kind, .value = static_cast<int64_t>(bits)}; }

  uint64_t bits = 0;
  bool is_unsigned = false;
  Kind kind = Kind::kInteger;
};

Literal ParseNumber(Scanner& scanner) {
  const std::string_view text = scanner.Number();
  const char prefix = text.size() > 2 && text[0] == '0' ? absl::ascii_tolower(text[1]) : '\0';
  const char* end = text.data() + text.size();
  if (prefix == 'f' || prefix == 'd') {
    uint64_t bits = 0;
    if (text.size() != (prefix == 'f' ? 10 : 18) ||
        std::from_chars(text.data() + 2, end, bits, 16).ptr != end) {
      scanner.Fail("a hexadecimal float has the wrong digits");
    }
    return {.bits = bits, .kind = prefix == 'f' ? Kind::kFloat32 : Kind::kFloat64};
  }
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    if (std::from_chars(text.data(), end, value).ptr != end) scanner.Fail("expected a number");
    return {.bits = std::bit_cast<uint64_t>(value), .kind = Kind::kFloat64};
  }
  const uint64_t bits = scanner.IntegerValue(text);
  return {bits, text.ends_with('U') || text.ends_with('u') || bits > INT64_MAX};
}

// These rules for signs are PTX's own, and differ from those of C.
Literal Mixed(uint64_t bits, Literal a, Literal b) {
  return {bits, a.is_unsigned || b.is_unsigned};
}
Literal Truth(bool holds) { return {holds ? 1U : 0U}; }
bool IsLess(Literal a, Literal b) {
  if (a.is_unsigned || b.is_unsigned) return a.bits < b.bits;
  return static_cast<int64_t>(a.bits) < static_cast<int64_t>(b.bits);
}
Literal Divide(Literal a, Literal b) {
  if (a.is_unsigned || b.is_unsigned) return {a.bits / b.bits, true};
  if (b.bits == ~uint64_t{0}) return {-a.bits};  // INT64_MIN / -1 would trap
  return {static_cast<uint64_t>(static_cast<int64_t>(a.bits) / static_cast<int64_t>(b.bits))};
}
Literal ShiftRight(Literal a, Literal b) {
  if (a.is_unsigned) return {a.bits >> (b.bits & 63), true};
  return {static_cast<uint64_t>(static_cast<int64_t>(a.bits) >> (b.bits & 63))};
}

struct BinaryOperator {
  std::string_view text;
  int precedence;
  Literal (*apply)(Literal, Literal);
};

// An operator comes before those that it starts with.
constexpr BinaryOperator kOperators[] = {
    {"*", 10, [](Literal a, Literal b) { return Mixed(a.bits * b.bits, a, b); }},
    {"/", 10, Divide},
    {"% ", 10,
     [](Literal a, Literal b) {
       return Literal{a.bits % b.bits, true};
     }},
    {"+", 9, [](Literal a, Literal b) { return Mixed(a.bits + b.bits, a, b); }},
    {"-", 9, [](Literal a, Literal b) { return Mixed(a.bits - b.bits, a, b); }},
    {"<<", 8,
     [](Literal a, Literal b) {
       return Literal{a.bits << (b.bits & 63), a.is_unsigned};
     }},
    {">>", 8, ShiftRight},
    {"<=", 7, [](Literal a, Literal b) { return Truth(!IsLess(b, a)); }},
    {">=", 7, [](Literal a, Literal b) { return Truth(!IsLess(a, b)); }},
    {"<", 7, [](Literal a, Literal b) { return Truth(IsLess(a, b)); }},
    {">", 7, [](Literal a, Literal b) { return Truth(IsLess(b, a)); }},
    {"==", 6, [](Literal a, Literal b) { return Truth(a.bits == b.bits); }},
    {"!=", 6, [](Literal a, Literal b) { return Truth(a.bits != b.bits); }},
    {"&&", 2, [](Literal a, Literal b) { return Truth(a.bits != 0 && b.bits != 0); }},
    {"||", 1, [](Literal a, Literal b) { return Truth(a.bits != 0 || b.bits != 0); }},
    {"&", 5, [](Literal a, Literal b) { return Mixed(a.bits & b.bits, a, b); }},
    {"^", 4, [](Literal a, Literal b) { return Mixed(a.bits ^ b.bits, a, b); }},
    {"|", 3, [](Literal a, Literal b) { return Mixed(a.bits | b.bits, a, b); }},
};

Literal ParseExpression(Scanner& scanner);

Literal AsInteger(Scanner& scanner, Literal value) {
  if (value.kind != Kind::kInteger) scanner.Fail("expected an integer");
  return value;
}

Literal ParseUnary(Scanner& scanner) {
  if (scanner.AtDigit() || scanner.Peek() == '.') return ParseNumber(scanner);
  const Scanner::Nesting nesting(scanner);
  const auto integer = [&] { return AsInteger(scanner, ParseUnary(scanner)).bits; };
  if (scanner.Accept('(')) {
    const bool to_unsigned = scanner.AcceptDirective("u64");
    const bool is_cast = to_unsigned || scanner.AcceptDirective("s64");
    const Literal inner = is_cast ? Literal() : ParseExpression(scanner);
    scanner.Expect(')');
    return is_cast ? Literal{integer(), to_unsigned} : inner;
  }
  if (scanner.Accept('+')) return ParseUnary(scanner);
  if (scanner.Accept('~')) return {~integer(), true};
  if (scanner.Accept('!')) return Truth(integer() == 0);
  if (scanner.Accept('-')) {
    Literal value = ParseUnary(scanner);
    const uint64_t sign = uint64_t{1} << (value.kind == Kind::kFloat32 ? 31 : 63);
    value.bits = value.kind == Kind::kInteger ? -value.bits : value.bits ^ sign;
    return value;
  }
  scanner.Fail("expected an operand");
  return {};
}

Literal ParseBinary(Scanner& scanner, int least_precedence) {
  Literal left = ParseUnary(scanner);
  while (scanner.Peek() != ',' && scanner.Peek() != ';' && scanner.Peek() != ']') {
    const BinaryOperator* found = std::ranges::find_if(
        kOperators, [&](const BinaryOperator& each) { return scanner.At(each.text); });
    if (found == std::end(kOperators) || found->precedence < least_precedence) break;
    scanner.Accept(found->text);
    const Literal right = AsInteger(scanner, ParseBinary(scanner, found->precedence + 1));
    if (right.bits == 0 && (found->text[0] == '/' || found->text[0] == '%')) {
      scanner.Fail("division by zero");
      break;
    }
    left = found->apply(AsInteger(scanner, left), right);
  }
  return left;
}

Literal ParseExpression(Scanner& scanner) {
  const Literal first = ParseBinary(scanner, 0);
  if (!scanner.Accept('?')) return first;
  const Scanner::Nesting nesting(scanner);
  const Literal if_true = ParseExpression(scanner);
  scanner.Expect(':');
  const Literal if_false = ParseExpression(scanner);
  Literal chosen = AsInteger(scanner, first).bits != 0 ? if_true : if_false;
  chosen.is_unsigned = if_true.is_unsigned || if_false.is_unsigned;
  return chosen;
}

int64_t ParseInteger(Scanner& scanner) {
  return static_cast<int64_t>(AsInteger(scanner, ParseExpression(scanner)).bits);
}

int64_t ParseOffset(Scanner& scanner) {
  if (scanner.Peek() != '+' && scanner.Peek() != '-') return 0;
  return ParseInteger(scanner);
}

void ParseParts(Scanner& scanner, Operand& whole, char close) {
  const Scanner::Nesting nesting(scanner);
  if (scanner.Accept(close)) return;
  do {
    whole.parts.push_back(ParseOperand(scanner, false));
  } while (scanner.Accept(','));
  scanner.Expect(close);
}

Operand ParseAddress(Scanner& scanner) {
  Operand address{.kind = Kind::kAddress};
  if (scanner.AtName()) {
    address.name = scanner.DottedName();
    address.value = ParseOffset(scanner);
  } else {
    address.value = ParseInteger(scanner);
  }
  if (scanner.Accept(',')) {
    ParseParts(scanner, address, ']');
  } else {
    scanner.Expect(']');
  }
  return address;
}

Operand ParseSingle(Scanner& scanner, bool in_call) {
  if (scanner.Accept('[')) return ParseAddress(scanner);
  Operand operand;
  if (scanner.Accept('{')) {
    operand.kind = Kind::kVector;
    ParseParts(scanner, operand, '}');
  } else if (in_call && scanner.Accept('(')) {
    operand.kind = Kind::kList;
    ParseParts(scanner, operand, ')');
  } else if (scanner.AtName() || scanner.AtNegatedName()) {
    operand.negated = scanner.Accept('!');
    operand.name = scanner.DottedName();
    operand.value = ParseOffset(scanner);
  } else {
    return ParseExpression(scanner).ToOperand();
  }
  return operand;
}

Operand ParseInitialAddress(Scanner& scanner) {
  Operand operand{.name = std::string(scanner.Name())};
  if (operand.name == "generic" && scanner.Accept('(')) {
    operand.kind = Kind::kGeneric;
    operand.name = scanner.Name();
    scanner.Expect(')');
  }
  operand.value = ParseOffset(scanner);
  return operand;
}

}  // namespace

Operand ParseOperand(Scanner& scanner, bool in_call) {
  Operand first = ParseSingle(scanner, in_call);
  if (!scanner.Accept('|')) return first;
  Operand pair{.kind = Kind::kPair};
  pair.parts.push_back(std::move(first));
  pair.parts.push_back(ParseSingle(scanner, false));
  return pair;
}

Operand ParseInitialValue(Scanner& scanner) {
  if (scanner.AtName()) return ParseInitialAddress(scanner);
  Operand value = ParseExpression(scanner).ToOperand();
  if (value.kind == Kind::kInteger && scanner.Accept('(')) {
    value.kind = Kind::kMasked;
    value.parts.push_back(scanner.AtName() ? ParseInitialAddress(scanner)
                                           : ParseExpression(scanner).ToOperand());
    scanner.Expect(')');
  }
  return value;
}

}  // namespace cudacheck::ptx
