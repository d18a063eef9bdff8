// The words, numbers and punctuation of PTX text, for the parser.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/status.h"

namespace cudacheck::ptx {

inline constexpr int kMaxNesting = 128;

// Blanks and comments are skipped after each token, so the position is always at the next one. The
// first failure moves it to the end of the text, which ends every loop of the parser.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) { SkipBlanks(); }

  bool AtEnd() const { return position_ >= text_.size(); }
  char Peek(size_t ahead = 0) const {
    return position_ + ahead < text_.size() ? text_[position_ + ahead] : '\0';
  }
  bool AtName() const;
  bool AtNegatedName() const;  // as in !p
  bool At(std::string_view punctuation) const {
    return text_.substr(position_).starts_with(punctuation);
  }
  bool AtDigit() const { return Peek() >= '0' && Peek() <= '9'; }

  bool Accept(char punctuation);
  bool Accept(std::string_view punctuation);
  void Expect(char punctuation);

  std::string_view Name();
  // With its selectors, as in %tid.x.
  std::string_view DottedName();
  // The word after a dot, such as "global" or "L1::no_allocate"; empty if there is no dot here.
  std::string_view PeekDirective() const;
  std::string_view Directive();
  bool AcceptDirective(std::string_view word);
  // Any literal that starts with a digit, unparsed.
  std::string_view Number();
  uint64_t Unsigned(uint64_t most);
  std::string String();
  // Everything before the next `end` outside strings and comments; `end` is consumed.
  std::string_view Until(char end);

  void Fail(std::string_view message);
  const absl::Status& status() const { return status_; }

  // Counts one level of brackets for as long as it lives.
  class Nesting {
   public:
    explicit Nesting(Scanner& scanner);
    ~Nesting() { --scanner_.depth_; }
    Nesting(const Nesting&) = delete;
    Nesting& operator=(const Nesting&) = delete;

   private:
    Scanner& scanner_;
  };

  // Decimal, hexadecimal, octal or binary, with an optional U.
  uint64_t IntegerValue(std::string_view literal);

 private:
  void SkipBlanks();
  size_t EndOfWord(size_t from) const;
  std::string_view TakeUpTo(size_t end);

  std::string_view text_;
  size_t position_ = 0;
  int depth_ = 0;
  absl::Status status_;
};

}  // namespace cudacheck::ptx
