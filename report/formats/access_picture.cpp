#include "report/formats/access_picture.h"

#include <algorithm>

#include "absl/strings/str_format.h"
#include "base/text.h"
#include "report/formats/formats.h"
#include "report/formats/svg.h"

namespace cudacheck::report {
namespace {

constexpr double kWidth = 900;

std::string Svg(double height, std::string_view description, const std::string& shapes) {
  return absl::StrFormat(
      R"(<svg class="access" viewBox="0 0 %.0f %.0f" role="img" aria-label="%s">%s</svg>)", kWidth,
      height, EscapeMarkup(description), shapes);
}

// Byte offsets to x. The object is to scale; what lies outside it is squeezed into the margins, so
// that one byte too far and a gigabyte too far can both be seen.
class Ruler {
 public:
  static constexpr double kLeft = 170;
  static constexpr double kRight = kWidth - 170;

  explicit Ruler(double object_size) : size_(std::max(object_size, 1.0)) {}

  double operator()(double offset) const {
    if (offset < 0) return kLeft - Outside(-offset);
    if (offset > size_) return kRight + Outside(offset - size_);
    return kLeft + (kRight - kLeft) * offset / size_;
  }

 private:
  double Outside(double distance) const { return 8 + 140 * distance / (distance + size_ / 4); }
  double size_;
};

}  // namespace

std::string DrawAccess(const AccessPicture& picture) {
  const Ruler x_of(static_cast<double>(picture.object_size));
  const auto first = static_cast<double>(picture.offset);
  const double last = first + static_cast<double>(picture.size);
  const bool strays = first < 0 || last > static_cast<double>(picture.object_size);
  // Widening the mark must not push an access that fits over the end.
  constexpr double kThinnest = 4;
  const double begin = strays ? x_of(first) : std::min(x_of(first), Ruler::kRight - kThinnest);
  const double end = std::max(x_of(last), begin + kThinnest);

  std::string shapes = svg::Rectangle("object", Ruler::kLeft, 24, Ruler::kRight - Ruler::kLeft, 30);
  shapes += svg::Rectangle("error", begin, 30, end - begin, 18);
  const double inside_begin = std::max(begin, Ruler::kLeft);
  const double inside_end = std::min(end, Ruler::kRight);
  if (strays && inside_begin < inside_end) {
    shapes += svg::Rectangle("copy", inside_begin, 30, inside_end - inside_begin, 18);
  }
  // A host access and a free have a place but no known size, which is given as 1.
  const std::string size = picture.size > 1 ? Counted(picture.size, "byte") + " at " : "";
  const std::string access = absl::StrFormat("%soffset %d", size, picture.offset);
  shapes += svg::Label(std::clamp((begin + end) / 2, 130.0, kWidth - 130), 16, access);
  shapes += svg::Label(Ruler::kLeft, 70, "0");
  shapes += svg::Label(kWidth / 2, 70, Printable(picture.object, 60));
  shapes += svg::Label(Ruler::kRight, 70, std::to_string(picture.object_size));
  return Svg(78, access + " of the " + picture.object, shapes);
}

}  // namespace cudacheck::report
