#include "ptx/operand_parser.h"

#include <bit>
#include <charconv>

#include "absl/strings/ascii.h"

namespace cudacheck::ptx {
namespace {

using Kind = Operand::Kind;

Operand Literal(Kind kind, uint64_t bits) {
  return {.kind = kind, .value = static_cast<int64_t>(bits)};
}

Operand ParseNumber(Scanner& scanner) {
  const std::string_view text = scanner.Number();
  const char prefix = text.size() > 2 && text[0] == '0' ? absl::ascii_tolower(text[1]) : '\0';
  const char* end = text.data() + text.size();
  if (prefix == 'f' || prefix == 'd') {
    uint64_t bits = 0;
    if (text.size() != (prefix == 'f' ? 10 : 18) ||
        std::from_chars(text.data() + 2, end, bits, 16).ptr != end) {
      scanner.Fail("a hexadecimal float has the wrong digits");
    }
    return Literal(prefix == 'f' ? Kind::kFloat32 : Kind::kFloat64, bits);
  }
  if (prefix != 'x' && text.find_first_of(".eE") != std::string_view::npos) {
    double value = 0;
    if (std::from_chars(text.data(), end, value).ptr != end) scanner.Fail("expected a number");
    return Literal(Kind::kFloat64, std::bit_cast<uint64_t>(value));
  }
  return Literal(Kind::kInteger, scanner.IntegerValue(text));
}

struct BinaryOperator {
  std::string_view text;
  int precedence;
  uint64_t (*apply)(uint64_t, uint64_t);
};

uint64_t Divide(uint64_t a, uint64_t b) {
  if (b == ~uint64_t{0}) return -a;  // INT64_MIN / -1 would trap
  return static_cast<int64_t>(a) / static_cast<int64_t>(b);
}

constexpr BinaryOperator kOperators[] = {
    {"*", 6, [](uint64_t a, uint64_t b) { return a * b; }},
    {"/", 6, Divide},
    {"% ", 6, [](uint64_t a, uint64_t b) { return a % b; }},
    {"+", 5, [](uint64_t a, uint64_t b) { return a + b; }},
    {"-", 5, [](uint64_t a, uint64_t b) { return a - b; }},
    {"<<", 4, [](uint64_t a, uint64_t b) { return a << (b & 63); }},
    {">>", 4,
     [](uint64_t a, uint64_t b) -> uint64_t { return static_cast<int64_t>(a) >> (b & 63); }},
    {"&", 3, [](uint64_t a, uint64_t b) { return a & b; }},
    {"^", 2, [](uint64_t a, uint64_t b) { return a ^ b; }},
    {"|", 1, [](uint64_t a, uint64_t b) { return a | b; }},
};

Operand ParseExpression(Scanner& scanner, int least_precedence = 0);

uint64_t IntegerOf(Scanner& scanner, const Operand& operand) {
  if (operand.kind != Kind::kInteger) scanner.Fail("expected an integer");
  return operand.value;
}

Operand ParseUnary(Scanner& scanner) {
  if (scanner.AtDigit() || scanner.Peek() == '.') return ParseNumber(scanner);
  const Scanner::Nesting nesting(scanner);
  if (scanner.Accept('(')) {
    Operand inner = ParseExpression(scanner);
    scanner.Expect(')');
    return inner;
  }
  if (scanner.Accept('+')) return ParseUnary(scanner);
  if (scanner.Accept('~')) return Literal(Kind::kInteger, ~IntegerOf(scanner, ParseUnary(scanner)));
  if (scanner.Accept('-')) {
    const Operand inner = ParseUnary(scanner);
    const uint64_t bits = inner.value;
    if (inner.kind == Kind::kInteger) return Literal(inner.kind, -bits);
    return Literal(inner.kind, bits ^ (uint64_t{1} << (inner.kind == Kind::kFloat32 ? 31 : 63)));
  }
  scanner.Fail("expected an operand");
  return Literal(Kind::kInteger, 0);
}

Operand ParseExpression(Scanner& scanner, int least_precedence) {
  Operand left = ParseUnary(scanner);
  while (scanner.Peek() != ',' && scanner.Peek() != ';' && scanner.Peek() != ']') {
    const BinaryOperator* found = nullptr;
    for (const BinaryOperator& candidate : kOperators) {
      if (candidate.precedence >= least_precedence && scanner.Accept(candidate.text)) {
        found = &candidate;
        break;
      }
    }
    if (found == nullptr) break;
    const uint64_t right = IntegerOf(scanner, ParseExpression(scanner, found->precedence + 1));
    if (right == 0 && (found->text[0] == '/' || found->text[0] == '%')) {
      scanner.Fail("division by zero");
      break;
    }
    left = Literal(Kind::kInteger, found->apply(IntegerOf(scanner, left), right));
  }
  return left;
}

int64_t ParseOffset(Scanner& scanner) {
  if (scanner.Peek() != '+' && scanner.Peek() != '-') return 0;
  return static_cast<int64_t>(IntegerOf(scanner, ParseExpression(scanner)));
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
    address.value = static_cast<int64_t>(IntegerOf(scanner, ParseExpression(scanner)));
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
  } else if (scanner.Peek() == '!' || scanner.AtName()) {
    operand.negated = scanner.Accept('!');
    operand.name = scanner.DottedName();
    operand.value = ParseOffset(scanner);
  } else {
    return ParseExpression(scanner);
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
  Operand value = ParseExpression(scanner);
  if (value.kind == Kind::kInteger && scanner.Accept('(')) {
    value.kind = Kind::kMasked;
    value.parts.push_back(scanner.AtName() ? ParseInitialAddress(scanner)
                                           : ParseExpression(scanner));
    scanner.Expect(')');
  }
  return value;
}

}  // namespace cudacheck::ptx
