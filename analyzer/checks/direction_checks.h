// Copies whose kind contradicts their pointers: wrong-memcpy-kind and swapped-memcpy-args.
#pragma once

#include <optional>

#include "analyzer/checks/transfer.h"

namespace cudacheck {

// What is known of the device side of a copy, for when both readings fit.
enum class DeviceContents : uint8_t { kNeverWritten, kUnchanged, kNew };

// The kind that the two sides call for.
CopyKind KindFor(const Side& destination, const Side& source);
std::string_view DirectionInWords(CopyKind kind);  // "host to device"

// Whether exchanging the pointers would make the kind right.
bool FitsSwapped(const Side& destination, const Side& source);

std::optional<Finding> CheckDirection(const CallSite& call, CopyKind kind, const Side& destination,
                                      const Side& source, DeviceContents contents);
std::optional<Finding> CheckSetOnHost(const CallSite& call, const Side& destination);

}  // namespace cudacheck
