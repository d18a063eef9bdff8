#include "ptx/scanner.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"

namespace cudacheck::ptx {
namespace {

bool IsWordCharacter(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '$'; }

}  // namespace

void Scanner::SkipBlanks() {
  while (!AtEnd()) {
    if (absl::ascii_isspace(text_[position_])) {
      ++position_;
    } else if (Peek() == '/' && Peek(1) == '/') {
      position_ = std::min(text_.find('\n', position_), text_.size());
    } else if (Peek() == '/' && Peek(1) == '*') {
      const size_t end = text_.find("*/", position_ + 2);
      if (end == std::string_view::npos) return Fail("a comment is not closed");
      position_ = end + 2;
    } else {
      return;
    }
  }
}

size_t Scanner::EndOfWord(size_t from) const {
  while (from < text_.size() && IsWordCharacter(text_[from])) ++from;
  return from;
}

std::string_view Scanner::TakeUpTo(size_t end) {
  const std::string_view taken = text_.substr(position_, end - position_);
  position_ = end;
  SkipBlanks();
  return taken;
}

bool Scanner::AtName() const {
  return Peek() == '%' ? IsWordCharacter(Peek(1)) : IsWordCharacter(Peek()) && !AtDigit();
}

bool Scanner::AtNegatedName() const {
  if (Peek() != '!') return false;
  Scanner ahead = *this;
  return ahead.Accept('!') && ahead.AtName();
}

bool Scanner::Accept(char punctuation) {
  if (Peek() != punctuation) return false;
  TakeUpTo(position_ + 1);
  return true;
}

bool Scanner::Accept(std::string_view punctuation) {
  if (!At(punctuation)) return false;
  TakeUpTo(position_ + punctuation.size());
  return true;
}

void Scanner::Expect(char punctuation) {
  if (!Accept(punctuation)) Fail(std::string("expected '") + punctuation + "'");
}

std::string_view Scanner::Name() {
  if (AtName()) return TakeUpTo(EndOfWord(position_ + 1));
  Fail("expected a name");
  return {};
}

std::string_view Scanner::DottedName() {
  if (!AtName() && PeekDirective().empty()) return Name();
  size_t end = EndOfWord(position_ + 1);
  while (end < text_.size() && text_[end] == '.') end = EndOfWord(end + 1);
  return TakeUpTo(end);
}

std::string_view Scanner::PeekDirective() const {
  if (Peek() != '.') return {};
  size_t end = EndOfWord(position_ + 1);
  while (end > position_ + 1 && text_.substr(end).starts_with("::")) end = EndOfWord(end + 2);
  return text_.substr(position_ + 1, end - position_ - 1);
}

std::string_view Scanner::Directive() {
  const std::string_view word = PeekDirective();
  if (word.empty()) {
    Fail("expected a directive");
  } else {
    TakeUpTo(position_ + 1 + word.size());
  }
  return word;
}

bool Scanner::AcceptDirective(std::string_view word) {
  if (PeekDirective() != word) return false;
  Directive();
  return true;
}

std::string_view Scanner::Number() {
  if (!AtDigit() && Peek() != '.') {
    Fail("expected a number");
    return {};
  }
  const bool decimal = Peek() != '0' || !absl::ascii_isalpha(Peek(1)) || Peek(1) == 'e';
  size_t end = EndOfWord(position_);
  if (decimal) {
    const auto at = [&](char c) { return end < text_.size() && text_[end] == c; };
    if (at('.')) end = EndOfWord(end + 1);
    if (absl::ascii_tolower(text_[end - 1]) == 'e' && (at('+') || at('-')))
      end = EndOfWord(end + 1);
  }
  return TakeUpTo(end);
}

uint64_t Scanner::IntegerValue(std::string_view literal) {
  if (literal.ends_with('U') || literal.ends_with('u')) literal.remove_suffix(1);
  int base = 10;
  if (literal.size() > 1 && literal[0] == '0') {
    const char prefix = absl::ascii_tolower(literal[1]);
    base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : 8;
    if (base != 8) literal.remove_prefix(2);
  }
  uint64_t value = 0;
  const char* end = literal.data() + literal.size();
  const std::from_chars_result result = std::from_chars(literal.data(), end, value, base);
  if (result.ec != std::errc() || result.ptr != end) Fail("expected an integer of at most 64 bits");
  return value;
}

uint64_t Scanner::Unsigned(uint64_t most) {
  const uint64_t value = IntegerValue(Number());
  if (value <= most) return value;
  Fail(absl::StrCat("a number is over its limit of ", most));
  return 0;
}

std::string Scanner::String() {
  if (Peek() != '"') {
    Fail("expected a string");
    return {};
  }
  size_t end = position_ + 1;
  while (end < text_.size() && text_[end] != '"') end += text_[end] == '\\' ? 2 : 1;
  if (end >= text_.size()) {
    Fail("a string is not closed");
    return {};
  }
  const std::string quoted(TakeUpTo(end + 1));
  const std::string raw = quoted.substr(1, quoted.size() - 2);
  std::string plain;
  return absl::CUnescape(raw, &plain) ? plain : raw;
}

std::string_view Scanner::Until(char end) {
  const size_t begin = position_;
  size_t last = begin;  // past the last character that is neither blank nor comment
  while (!AtEnd() && Peek() != end) {
    if (Peek() == '"') {
      position_ = std::min(text_.find('"', position_ + 1), text_.size() - 1);
    }
    last = ++position_;
    SkipBlanks();
  }
  Expect(end);
  return text_.substr(begin, last - begin);
}

void Scanner::Fail(std::string_view message) {
  if (status_.ok()) {
    const auto line = 1 + std::count(text_.begin(), text_.begin() + position_, '\n');
    std::string near(text_.substr(position_, 40));
    near.resize(std::min(near.find('\n'), near.size()));
    status_ = absl::InvalidArgumentError(
        absl::StrCat("PTX line ", line, ": ", std::string(message),
                     AtEnd() ? " at the end" : absl::StrCat(" at \"", absl::CEscape(near), "\"")));
  }
  position_ = text_.size();
}

Scanner::Nesting::Nesting(Scanner& scanner) : scanner_(scanner) {
  if (++scanner_.depth_ > kMaxNesting) {
    scanner_.Fail(absl::StrCat("nested more than ", kMaxNesting, " deep"));
  }
}

}  // namespace cudacheck::ptx
