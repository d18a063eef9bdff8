#include "preload/image_origins.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <utility>

#include "ptx/images.h"
#include "report/files.h"

namespace cudacheck {
namespace {

// Programs may pad an image with zeros.
size_t HashOf(std::string_view image) {
  return std::hash<std::string_view>()(image.substr(0, image.find_last_not_of('\0') + 1));
}

}  // namespace

void ImageOrigins::Add(const void* image, Images origins) {
  const std::vector<std::string_view> found = ptx::ImagesAt(image);
  if (found.size() != 1 || origins.empty()) return;
  const size_t hash = HashOf(found.front());
  const MutexLock lock(mutex_);
  origins_[hash] = std::move(origins);
}

ImageOrigins::Images ImageOrigins::ResolveBytes(std::string_view image) const {
  const size_t hash = HashOf(image);
  const MutexLock lock(mutex_);
  const auto found = origins_.find(hash);
  return found != origins_.end() ? found->second : Images{std::string(image)};
}

ImageOrigins::Images ImageOrigins::Resolve(const void* image) const {
  Images images;
  for (const std::string_view each : ptx::ImagesAt(image))
    std::ranges::move(ResolveBytes(each), std::back_inserter(images));
  return images;
}

ImageOrigins::Images ImageOrigins::ResolveFile(const char* path) const {
  if (path == nullptr) return {};
  const absl::StatusOr<std::string> bytes = report::ReadFile(path, ptx::kMaxUnpackedBytes);
  return bytes.ok() ? ResolveBytes(*bytes) : Images();
}

void ImageOrigins::StartLink(const void* link) {
  const MutexLock lock(mutex_);
  links_[link].clear();
}

void ImageOrigins::AddToLink(const void* link, const Images& inputs) {
  const MutexLock lock(mutex_);
  if (const auto found = links_.find(link); found != links_.end())
    found->second.insert(found->second.end(), inputs.begin(), inputs.end());
}

ImageOrigins::Images ImageOrigins::InputsOf(const void* link) const {
  const MutexLock lock(mutex_);
  const auto found = links_.find(link);
  return found != links_.end() ? found->second : Images();
}

void ImageOrigins::EndLink(const void* link) {
  const MutexLock lock(mutex_);
  links_.erase(link);
}

}  // namespace cudacheck
