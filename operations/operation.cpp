#include "operations/operation.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace cudacheck {

uint64_t Region::Span() const {
  return SaturatedMultiplyAdd(box.depth - 1, slice_pitch,
                              SaturatedMultiplyAdd(box.height - 1, pitch, box.width));
}

bool Region::FitsIn(const ArrayShape& shape, ArrayForm form) const {
  const Box whole = shape.box();
  const auto [x, y, z] = position;
  const auto fits = [](uint64_t start, uint64_t size, uint64_t limit) {
    return start <= limit && size <= limit - start;
  };
  if (form == ArrayForm::kFlat)
    return fits(SaturatedMultiplyAdd(y, whole.width, x), box.width, whole.width * whole.height);
  return fits(x, box.width, whole.width) && fits(y, box.height, whole.height) &&
         fits(z, box.depth, whole.depth);
}

void Region::LayOutIn(const ArrayView& array) {
  const Box whole = array.shape.box();
  pitch = whole.width;
  slice_pitch = whole.width * whole.height;
  offset = array.offset + position[0] + position[1] * pitch + position[2] * slice_pitch;
}

void Allocate::ReadResults() {
  if (result != nullptr) range.begin = AddressOf(*result);
  if (!pitch_result) return;
  layout.pitch = **pitch_result;
  range.size = layout.pitch * layout.rows;
}

bool IsValid(CopyKind kind) { return kind >= CopyKind::kHostToHost && kind <= CopyKind::kDefault; }

bool NamesDeviceDestination(CopyKind kind) {
  return kind == CopyKind::kHostToDevice || kind == CopyKind::kDeviceToDevice;
}

bool NamesDeviceSource(CopyKind kind) {
  return kind == CopyKind::kDeviceToHost || kind == CopyKind::kDeviceToDevice;
}

CopyKind KindBetween(bool source_on_device, bool destination_on_device) {
  using enum CopyKind;
  if (source_on_device) return destination_on_device ? kDeviceToDevice : kDeviceToHost;
  return destination_on_device ? kHostToDevice : kHostToHost;
}

Address Copy::Symbol() const {
  if (source.base == Region::Base::kSymbol) return source.object;
  return destination.base == Region::Base::kSymbol ? destination.object : 0;
}

void Copy::CountInBytes(const std::optional<ArrayShape>& to,
                        const std::optional<ArrayShape>& from) {
  if (!to && !from) return;
  const ArrayShape& array = from ? *from : *to;
  const uint64_t element = ElementBytes(array.format);
  SetWidth(SaturatedMultiplyAdd(box().width, element));
  mixes_elements = to && ElementBytes(to->format) != element;
  for (Region* side : {&destination, &source}) {
    // NVIDIA's manual says that a pointer's x counts bytes, but the runtime scales it too.
    const uint64_t x =
        std::exchange(side->position[0], SaturatedMultiplyAdd(side->position[0], element));
    if (side->base == Region::Base::kArray) continue;
    side->offset += side->position[0] - x;
    if (array_form == ArrayForm::kElementPitches) {
      side->pitch = SaturatedMultiplyAdd(side->pitch, element);
      side->slice_pitch = SaturatedMultiplyAdd(side->slice_pitch, element);
    }
    // It copies the layers of a 1D array as rows.
    if (array.extent.height == 0 && array.HasLayers()) side->slice_pitch = side->pitch;
  }
}

void LaunchKernel::Bind(const KnownKernel* found) {
  kernel = found;
  if (kernel == nullptr) return;
  launch.kernel = kernel->info.name;
  if (!packed || !kernel->info.parameters_known || HasTooManyArguments()) return;
  // The driver takes a buffer that is too short. What the kernel then gets is not defined.
  packed->resize(kernel->info.ParameterBytes());
  for (const KernelParameter& parameter : kernel->info.parameters)
    unpacked.push_back(packed->data() + parameter.offset);
  arguments = unpacked.data();
}

bool LaunchKernel::HasTooManyArguments() const {
  return packed && kernel != nullptr && packed->size() > kernel->info.ParameterBytes();
}

bool LaunchKernel::HasAllArguments() const {
  if (kernel == nullptr || HasTooManyArguments()) return false;
  if (arguments == nullptr) return parameters.size() == kernel->info.ParameterBytes();
  return std::count(arguments, arguments + kernel->info.parameters.size(), nullptr) == 0;
}

void LaunchKernel::SaveArguments() {
  if (arguments != nullptr && HasAllArguments()) {
    parameters.resize(kernel->info.ParameterBytes());
    for (const KernelParameter& parameter : kernel->info.parameters) {
      std::memcpy(&parameters[parameter.offset], *arguments++, parameter.size);
    }
  }
  arguments = nullptr;
  packed.reset();
  attributes = {};
}

void LaunchKernel::ForEachPointer(absl::FunctionRef<void(const PointerInArgument&)> visit) const {
  if (!HasAllArguments()) return;
  size_t argument = 0;
  for (const KernelParameter& parameter : kernel->info.parameters) {
    const auto* bytes = BytesOfArgument(argument);
    for (size_t word = 0; word < parameter.size / sizeof(Address); ++word) {
      PointerInArgument pointer{argument};
      std::memcpy(&pointer.value, bytes + word * sizeof(Address), sizeof(Address));
      if (word < parameter.uses.size()) pointer.use = parameter.uses[word];
      if (pointer.value >= kLowestPointer) visit(pointer);
    }
    ++argument;
  }
}

const std::byte* LaunchKernel::BytesOfArgument(size_t index) const {
  return arguments != nullptr ? static_cast<const std::byte*>(arguments[index])
                              : &parameters[kernel->info.parameters[index].offset];
}

int64_t LaunchKernel::NumberAt(const ArgumentNumber& place) const {
  const KernelParameter& parameter = kernel->info.parameters[place.parameter];
  if (place.offset + place.size > parameter.size) return 0;
  const auto* bytes = BytesOfArgument(place.parameter);
  int64_t number = 0;
  std::memcpy(&number, bytes + place.offset, place.size);
  return place.size == sizeof(int32_t) ? static_cast<int32_t>(number) : number;
}

bool Operation::TouchesMemory() const {
  return As<Allocate>() || As<Free>() || As<Copy>() || As<Fill>() || As<LaunchKernel>() ||
         As<RunRoutine>() || As<PlaceManaged>() || As<LaunchGraph>() || As<EndContext>() ||
         As<CreateTexture>() || As<DestroyTexture>();
}

}  // namespace cudacheck
