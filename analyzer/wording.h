// The phrases that several checks share.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "analyzer/allocation.h"
#include "analyzer/finding.h"
#include "analyzer/place.h"
#include "analyzer/surroundings.h"
#include "base/function_names.h"
#include "base/text.h"

namespace cudacheck {

std::string ToString(const Dim3& size);  // "256" or "(16, 16)"

// What a report calls an object.
struct NounPhrase {
  std::string kind;  // "4096-byte device allocation"
  std::string name;  // "d_x (1,024 floats)", if the source gives one
};
NounPhrase Noun(const Allocation& allocation);
NounPhrase Noun(const HostObject& object);
NounPhrase Noun(const KernelObject& object, Space space);
// "an 80-byte ...", or "d_x (1,024 floats), a 4096-byte ...".
std::string WithArticle(const NounPhrase& noun);
// The same over a picture, where it does not start with an article.
std::string Caption(const NounPhrase& noun);
AccessPicture PictureOf(const Allocation& allocation, int64_t offset, uint64_t size);
// "host memory", "a 64-byte device allocation", ...
std::string Describe(const Place& place);
// "d_x (1,024 floats)", for a buffer of this size.
std::string Named(const SourceName& source, uint64_t bytes);
// "d_x[1024]"; empty if the name or the elements are not known.
std::string ElementAt(const SourceName* source, int64_t offset);

// "4 bytes past the end of", "at byte 12 of", ...; the object's noun follows.
std::string Position(int64_t offset, uint64_t size, uint64_t object_size);

// Follows "release it with".
std::string_view HowToFree(const Allocation& allocation);
inline constexpr std::string_view kHowToFreeHostMemory = "free or delete, in host code";

// Sizes of common element types. 2 is left out: "twice the size" has many other causes.
inline bool IsElementSize(uint64_t factor) {
  return factor == 4 || factor == 8 || factor == 12 || factor == 16;
}

inline constexpr std::string_view kMultiplyBySizeof =
    "its size counts bytes: multiply the number of elements by sizeof(element), here and in the "
    "copy back.";
inline constexpr std::string_view kFixForUnwrittenOperand =
    "cudaMalloc does not clear memory. Fill all of each input first, and check that the "
    "copy's size counts bytes. An output that is added to is an input too: pass beta = 0 to "
    "overwrite it.";
inline constexpr std::string_view kFillTheArrayFirst =
    "a CUDA array starts with garbage, so copy to all of it first. Its allocation counts the "
    "width in elements, but cudaMemcpy2DToArray counts it in bytes: width * sizeof(element).";

// Adds the stacks that allocated and freed it, where there are any.
void AddLifeOf(const Allocation& allocation, Finding& finding);

// A finding with the place in device code, the launch, and a sentence on the threads at fault.
Finding KernelFinding(Check check, const KernelSite& site, std::string message);
std::string DescribeThread(const KernelSite& site);      // "thread 5 of block (1, 2)"
std::string DescribeLaunch(const Launch& launch);        // "scan<<<4, 256>>>"
std::string PointerPhrase(const PointerOrigin& origin);  // "Argument 2", to start a sentence
std::string_view Verb(AccessKind kind);                  // "reads", "writes", "updates"

// "32,768".
std::string WithCommas(uint64_t number);

}  // namespace cudacheck
