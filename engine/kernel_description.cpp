#include "engine/kernel_description.h"

#include <algorithm>

#include "base/function_names.h"
#include "ptx/argument_use.h"
#include "ptx/flag_use.h"
#include "ptx/index_guards.h"
#include "ptx/texture_use.h"

namespace cudacheck {
namespace {

PointerUse ToPointerUse(ptx::WordUse use) {
  if (use == ptx::WordUse::kOnlyRead) return PointerUse::kOnlyRead;
  return use == ptx::WordUse::kUnused ? PointerUse::kUnused : PointerUse::kUnknown;
}

Dim3 ExtentsOf(const ptx::FunctionAttribute& attribute) {
  const auto extent = [&](size_t axis) -> uint32_t {
    return axis < attribute.values.size() ? std::max<uint64_t>(attribute.values[axis], 1) : 1;
  };
  return {extent(0), extent(1), extent(2)};
}

FixedShape ShapeOf(const ptx::Function& kernel) {
  FixedShape shape;
  for (const ptx::FunctionAttribute& attribute : kernel.attributes) {
    if (attribute.name == "reqntid") shape.block = ExtentsOf(attribute);
    if (attribute.name == "reqnctapercluster") shape.cluster = ExtentsOf(attribute);
    if (attribute.name == "maxclusterrank") shape.most_cluster_blocks = ExtentsOf(attribute).x;
    shape.needs_cluster |= attribute.name == "explicitcluster";
    shape.grid_counts_clusters |= attribute.name == "blocksareclusters";
  }
  return shape;
}

}  // namespace

MemoryKind KindOf(const ptx::Variable& variable) {
  if (variable.space == ptx::StateSpace::kConst) return MemoryKind::kConstantVariable;
  return variable.managed ? MemoryKind::kManaged : MemoryKind::kGlobalVariable;
}

KernelInfo DescribeKernel(const ptx::Symbol& symbol) {
  const ptx::Function& kernel = *symbol.function;
  const ptx::ArgumentUses uses = ptx::UsesOfArguments(symbol);
  KernelInfo info{.name = ptx::SourceName(kernel.name),
                  .parameters_known = true,
                  .writes_only_through_arguments = uses.writes_only_through_arguments,
                  .shape = ShapeOf(kernel),
                  .may_signal = ptx::MaySignalHost(symbol),
                  .is_of_library = IsOwnedByLibrary(kernel.name)};
  // The blocks of a library's kernel wait only for each other.
  info.may_wait = !info.is_of_library && ptx::MayWaitForFlag(symbol);
  for (const ptx::HandleUse& use : ptx::HandleUsesOf(symbol)) {
    info.textures.push_back({use.is_surface ? TextureKind::kSurface : TextureKind::kTexture,
                             use.parameter, use.offset, use.is_certain});
  }
  if (!info.is_of_library) {
    ptx::IndexGuards found = ptx::IndexGuardsOf(symbol);
    info.guards = std::move(found.guards);
    info.most_elements_of_thread = found.most_elements;
  }
  uint32_t end = 0;
  for (size_t i = 0; i < kernel.parameters.size(); ++i) {
    KernelParameter& parameter = info.parameters.emplace_back();
    parameter.offset = RoundUp(end, kernel.parameters[i].Alignment());
    parameter.size = kernel.parameters[i].Size();
    for (const ptx::WordUse use : uses.words[i]) parameter.uses.push_back(ToPointerUse(use));
    end = parameter.offset + parameter.size;
  }
  return info;
}

}  // namespace cudacheck
