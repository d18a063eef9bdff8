// Small operations on the text that users type and read.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace cudacheck {

std::string_view Trim(std::string_view text);
std::string_view BaseName(std::string_view path);

// Takes what precedes `separator`, and the separator, off the front of `text`.
std::string_view TakeUntil(std::string_view& text, char separator);

// Lines end in LF, CR LF or CR.
std::vector<std::string_view> SplitLines(std::string_view text);

// Whether the whole of `text` fits `pattern`, in which * stands for any text.
bool Matches(std::string_view pattern, std::string_view text);
// The same for a comma-separated list of patterns.
bool MatchesAny(std::string_view patterns, std::string_view text);

// The candidate that `word` most likely is a misspelling of.
std::string_view Nearest(std::string_view word, std::span<const std::string_view> candidates);

// One line of valid UTF-8 that a terminal shows rather than obeys, cut to about `most` bytes.
std::string Printable(std::string_view text, size_t most = 400);

// The same for text of several lines, uncut.
std::string PrintableLines(std::string_view text);

// "SIGSEGV".
std::string SignalName(int signal);

// "1 error", "2 errors". `plural` is for nouns that need more than an s.
std::string Counted(uint64_t count, std::string_view noun, std::string_view plural = "");

}  // namespace cudacheck
