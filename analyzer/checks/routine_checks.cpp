#include "analyzer/checks/routine_checks.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "analyzer/wording.h"

namespace cudacheck {
namespace {

using Form = Operand::Form;

// "64 x 128 floats with ldb = 64".
std::string ShapeOf(const Operand& operand) {
  const auto& [first, second, third] = operand.axes;
  const std::string_view noun = NounOf(operand.element);
  std::string shape = Counted(first.count, noun);
  uint64_t stride = first.stride;
  if (operand.form == Form::kMatrix) {
    shape = absl::StrFormat("%d x %d %ss", first.count, second.count, noun);
    stride = std::max(first.stride, second.stride);
  } else if (operand.form == Form::kSignal) {
    if (second.count * third.count != 1) shape = absl::StrCat(second.count, " x ", shape);
    if (third.count != 1) shape = absl::StrCat(third.count, " x ", shape);
  }
  if (!operand.stride_name.empty() && (operand.form == Form::kMatrix || stride != 1))
    absl::StrAppendFormat(&shape, " with %s = %d", operand.stride_name, stride);
  if (operand.batch == 1 || operand.has_table) return shape;
  return absl::StrFormat("a batch of %d, each %s, that lie %d elements apart", operand.batch, shape,
                         operand.batch_stride);
}

// The operand without gaps between its columns and its members.
Operand Packed(Operand operand) {
  if (operand.form != Form::kMatrix) return operand;
  operand.axes[0].stride = 1;
  operand.axes[1].stride = operand.axes[0].count;
  if (operand.batch_stride != 0)
    operand.batch_stride = operand.axes[0].count * operand.axes[1].count;
  return operand;
}

uint64_t SizeOfHull(const Operand& operand) { return operand.Hull(0).size; }

std::optional<uint64_t> CountOf(const Routine& routine, char dimension) {
  for (const Operand& operand : routine.operands) {
    for (const Axis& axis : operand.axes) {
      if (axis.dimension == dimension) return axis.count;
    }
  }
  return std::nullopt;
}

bool FitsExchanged(const Routine& routine, Rooms rooms, char one, char other) {
  const std::optional<uint64_t> ones = CountOf(routine, one), others = CountOf(routine, other);
  if (!ones || !others || ones == others) return false;
  for (size_t i = 0; i < rooms.size(); ++i) {
    Operand operand = routine.operands[i];
    for (Axis& axis : operand.axes) {
      if (axis.dimension == one) axis.count = *others;
      if (axis.dimension == other) axis.count = *ones;
    }
    if (rooms[i] && SizeOfHull(Packed(operand)) > *rooms[i]) return false;
  }
  return true;
}

// Of a product of two matrices: whether each would fit in the other's place.
bool FitsInOtherOrder(const Routine& routine, Rooms rooms) {
  const Operand *left = routine.Find(Slot::kLeft), *right = routine.Find(Slot::kRight);
  if (right == nullptr || left->form != Form::kMatrix || right->form != Form::kMatrix) return false;
  const auto fits = [&](const Operand* shape, const Operand* place) {
    const std::optional<uint64_t>& room = rooms[place - routine.operands.data()];
    return room && SizeOfHull(*shape) <= *room;
  };
  return fits(left, right) && fits(right, left);
}

std::string FixForOverrun(const Routine& routine, const Operand& operand, uint64_t room,
                          Rooms rooms) {
  const uint64_t needed = SizeOfHull(operand), size = SizeOf(operand.element);
  const auto& [rows, columns, unused] = operand.axes;
  if (operand.form == Form::kMatrix) {
    if (rows.stride == 1 && columns.stride > rows.count && SizeOfHull(Packed(operand)) <= room) {
      return absl::StrFormat(
          "it would fit with %s = %d. cuBLAS is column-major, so that is the distance between two "
          "columns, in elements: the number of rows, unless the columns are padded.",
          operand.stride_name, rows.count);
    }
    for (const std::string_view pair : {"mn", "mk", "nk"}) {
      if (!FitsExchanged(routine, rooms, pair[0], pair[1])) continue;
      return absl::StrFormat(
          "every operand would fit with %c and %c swapped. cuBLAS is column-major, so it sees a "
          "row-major matrix as its transpose%s",
          pair[0], pair[1],
          CountOf(routine, 'k') && routine.Find(Slot::kRight)->form == Form::kMatrix
              ? ": for the row-major C = A * B, pass n, m, k, then B with n, A with k, and C with "
                "n."
              : ".");
    }
    if (routine.kind == Routine::Kind::kProduct && FitsInOtherOrder(routine, rooms))
      return "the two input matrices would fit in each other's place: check their order.";
  }
  if (needed == SaturatedMultiplyAdd(room, size) && size > 1) {
    return absl::StrFormat(
        "that is exactly %d times too much. The library counts elements, not bytes, and the "
        "allocation counts bytes: either this count has a sizeof, or the allocation lacks one.",
        size);
  }
  if (operand.form == Form::kSignal) {
    const bool is_real =
        IsComplex(routine.operands[0].element) != IsComplex(routine.operands[1].element);
    if (is_real) {
      return "the complex side of a real transform has n / 2 + 1 elements in its last dimension, "
             "for each row and each member of the batch. In place, the real side is padded to the "
             "same size.";
    }
    return "allocate room for the whole batch, or make the plan for the sizes of this buffer.";
  }
  return absl::StrFormat("allocate at least %s bytes, or correct the sizes in this call.",
                         WithCommas(needed));
}

Finding OperandFinding(Check check, const CallSite& call, const Side& side, std::string_view what,
                       std::string detail, std::string hint) {
  Finding finding =
      CallFinding(check, call, absl::StrCat(std::string(call.name), " ", std::string(what)));
  finding.details = {std::move(detail)};
  finding.hint = std::move(hint);
  if (side.place.known()) AddLifeOf(side.place.allocation, finding);
  return finding;
}

}  // namespace

std::string RoleOf(const Operand& operand, size_t member) {
  if (operand.form == Form::kTable) return absl::StrFormat("table %sarray", operand.name);
  constexpr const char* kForms[] = {"scalar ", "vector ", "matrix ", "array "};
  std::string role = kForms[static_cast<size_t>(operand.form)];
  role += operand.name;
  if (operand.has_table) absl::StrAppend(&role, "array[", member, "]");
  return role;
}

std::optional<Finding> CheckResidence(const CallSite& call, const Operand& operand,
                                      const Side& side) {
  const auto subject = [&] {
    return absl::StrFormat("The %s is %s", side.role(), Describe(side.place));
  };
  if (operand.on_host) {
    if (!side.place.IsCudaMemory() || side.place.allocation.HostCanReach()) return std::nullopt;
    return OperandFinding(
        Check::kHostDeref, call, side,
        operand.is_written() ? "writes to device memory from the host"
                             : "reads device memory from the host",
        subject() + ", but the pointer mode says that scalars lie in host memory.",
        "pass the address of a host variable, or first call cublasSetPointerMode(handle, "
        "CUBLAS_POINTER_MODE_DEVICE).");
  }
  if (side.place.kind != Place::Kind::kHost) return std::nullopt;
  std::string hint = "pass a device pointer: cudaMalloc a buffer, and copy with cudaMemcpy.";
  if (operand.form == Form::kScalar) {
    hint =
        "under CUBLAS_POINTER_MODE_DEVICE, scalars and results lie in device memory too. Pass a "
        "device pointer, or first call cublasSetPointerMode(handle, CUBLAS_POINTER_MODE_HOST).";
  } else if (operand.form == Form::kTable) {
    hint = "the GPU reads the table of pointers too. Copy it to device memory, and pass that copy.";
  }
  return OperandFinding(Check::kHostPointerInKernel, call, side, "is given host memory",
                        subject() + ", but the library works on it in kernels.", std::move(hint));
}

std::optional<Finding> CheckAlignment(const CallSite& call, const Operand& operand,
                                      const Side& side) {
  const uint64_t size = SizeOf(operand.element);
  // Whether a complex number needs more than its parts do depends on the library's kernel.
  const uint64_t alignment = IsComplex(operand.element) ? size / 2 : size;
  if (operand.on_host || side.place.address % alignment == 0) return std::nullopt;
  return OperandFinding(
      Check::kMisalignedAccess, call, side, "is given a misaligned pointer",
      absl::StrFormat("The %s holds %ss, but its address is no multiple of %d.", side.role(),
                      NounOf(operand.element), alignment),
      "add offsets to a pointer of the element's type, or round a byte offset up to its size.");
}

Finding ExplainOperandOnOtherDevice(const Operation& operation, const Side& side) {
  return OperandFinding(
      Check::kWrongDevice, operation.call, side, "is given another GPU's memory",
      absl::StrFormat("It runs on GPU %d, which has no peer access to the %s on GPU %d.",
                      operation.device, side.role(), side.place.allocation.device),
      "call cudaSetDevice before allocating and before creating and using the handle. Each GPU "
      "needs its own handle and buffers.");
}

Finding ExplainOperandOverrun(const CallSite& call, const Routine& routine, const Operand& operand,
                              const Side& side, Rooms rooms) {
  const Allocation& allocation = side.place.allocation;
  const Range bytes = side.Bytes();
  const auto offset = static_cast<int64_t>(bytes.begin - allocation.range.begin);
  const bool starts_inside = allocation.range.Contains(bytes.begin);
  const uint64_t room = starts_inside ? allocation.range.end() - bytes.begin : 0;
  std::string has = absl::StrFormat("its allocation has %s", WithCommas(room));
  if (offset != 0) {
    has = absl::StrFormat("it starts %s %s", Position(offset, bytes.size, allocation.range.size),
                          Describe(side.place));
  }
  Finding finding = OperandFinding(
      allocation.IsHostMemory() ? Check::kHostOutOfBounds : Check::kOutOfBounds, call, side,
      absl::StrFormat("%s outside the memory of its %s", operand.is_written() ? "writes" : "reads",
                      side.role()),
      absl::StrFormat("%s is %s, which needs %s bytes; %s.",
                      side.role().substr(side.role().find(' ') + 1), ShapeOf(operand),
                      WithCommas(bytes.size), has),
      starts_inside ? FixForOverrun(routine, operand, room, rooms)
                    : "check the pointer's offset. Adding to a T* counts elements, not bytes.");
  if (static_cast<int64_t>(bytes.size) > 0)
    finding.picture = PictureOf(allocation, offset, bytes.size);
  return finding;
}

Finding ExplainUnwrittenOperand(const CallSite& call, const Operand& operand, const Side& side) {
  Finding finding = OperandFinding(
      Check::kUninitializedRead, call, side, "is given an input that was never written",
      absl::StrFormat("It reads the %s%s, in %s. Nothing has written those bytes.", side.role(),
                      operand.factor == Slot::kBeta ? ", since beta is not 0" : "",
                      Describe(side.place)),
      std::string(kFixForUnwrittenOperand));
  finding.severity = Severity::kWarning;
  return finding;
}

Finding ExplainRefusal(const CallSite& call, const LibraryRefusal& refusal) {
  Finding finding = CallFinding(Check::kApiError, call,
                                absl::StrFormat("%s fails with %s", call.name, refusal.status));
  if (!refusal.cause.empty()) finding.details = {std::string(refusal.cause)};
  finding.hint = !refusal.hint.empty()
                     ? refusal.hint
                     : "check this call's arguments, and test the status of every library call.";
  return finding;
}

}  // namespace cudacheck
