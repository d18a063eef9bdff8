// printf and assert in kernels.
#include <bit>
#include <cstdio>
#include <cstring>

#include "absl/strings/str_format.h"
#include "engine/calls/system_calls.h"
#include "engine/run/block.h"
#include "engine/run/launch_state.h"

namespace cudacheck::engine {
namespace {

// The arguments lie one after the other, each aligned to its size.
class PrintfArguments {
 public:
  explicit PrintfArguments(const LaneCall& call) : call_(call), next_(call.Argument(1)) {}

  uint64_t Take(uint32_t size) {
    ++count_;
    next_ = RoundUp(next_, size) + size;
    return call_.Read(next_ - size, size);
  }
  int count() const { return count_; }

 private:
  const LaneCall& call_;
  Address next_;
  int count_ = 0;
};

// `specification` has only characters that were checked to be flags, digits and one conversion.
template <typename T>
void Append(std::string& text, const std::string& specification, T value) {
  const int length = std::snprintf(nullptr, 0, specification.c_str(), value);
  if (length <= 0 || size_t(length) > kLongestText) return;
  const size_t start = text.size();
  text.resize(start + length);
  std::snprintf(&text[start], length + 1, specification.c_str(), value);
}

// `at` is just past the percent sign. Gives the position after the conversion.
size_t Convert(const LaneCall& call, const std::string& format, size_t at,
               PrintfArguments& arguments, std::string& text) {
  const size_t start = at - 1;
  const auto is_one_of = [&](const char* set) {
    return format[at] != 0 && strchr(set, format[at]);
  };
  std::string specification = "%";
  for (; is_one_of("-+ #0123456789.*"); ++at) {
    specification +=
        format[at] == '*' ? std::to_string(int(arguments.Take(4))) : format.substr(at, 1);
  }
  bool wide = false;
  std::string length;
  for (; is_one_of("hlzjt"); ++at) {
    wide |= format[at] != 'h';
    length += 'h';
  }
  if (is_one_of("diouxX") && wide) {
    Append(text, specification + "ll" + format[at], static_cast<long long>(arguments.Take(8)));
  } else if (is_one_of("diouxXc")) {
    Append(text, specification + (wide ? "" : length.substr(0, 2)) + format[at],
           int(arguments.Take(4)));
  } else if (is_one_of("eEfFgGaA")) {
    Append(text, specification + format[at], std::bit_cast<double>(arguments.Take(8)));
  } else if (is_one_of("p")) {
    Append(text, specification + 'p', reinterpret_cast<void*>(arguments.Take(8)));
  } else if (is_one_of("s")) {
    const Address string = arguments.Take(8);
    const size_t dot = specification.find('.');
    const size_t limit =
        dot == std::string::npos ? kLongestText : strtoul(&specification[dot + 1], nullptr, 10);
    Append(text, specification + 's',
           string != 0 ? call.ReadString(string, limit).c_str() : "(null)");
  } else {
    text += is_one_of("%") ? "%" : format.substr(start, at + 1 - start);
  }
  return at + 1;
}

}  // namespace

void Printf(const LaneCall& call) {
  if (call.Argument(0) == 0) return call.Return(-1);
  const std::string format = call.ReadString(call.Argument(0));
  std::string& text = call.warp.block->output;
  PrintfArguments arguments(call);
  for (size_t at = 0; at < format.size();) {
    if (format[at] == '%') {
      at = Convert(call, format, at + 1, arguments, text);
    } else {
      text += format[at++];
    }
  }
  call.Return(arguments.count());
}

void AssertFail(const LaneCall& call) {
  call.warp.launch->faults.Abort(call.at(), KernelAbort::Kind::kAssert,
                                 call.ReadString(call.Argument(0)));
}

}  // namespace cudacheck::engine
