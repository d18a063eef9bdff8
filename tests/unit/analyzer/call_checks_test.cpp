#include "tests/unit/analyzer/fixture.h"

namespace cudacheck {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using enum Verdict::Action;
using Direction = AnalyzerTest;
using Extent = AnalyzerTest;
using Graphs = AnalyzerTest;
using Frees = AnalyzerTest;
using Unwritten = AnalyzerTest;
using Statuses = AnalyzerTest;

TEST_F(Direction, HistoryTellsSwappedArgumentsFromAWrongKind) {
  const Address fresh = Allocate(64), other_fresh = Allocate(64), result = Allocate(64),
                other_result = Allocate(64);
  LaunchWith(result);
  LaunchWith(other_result);
  Copy({kHost}, {fresh}, {64}, CopyKind::kHostToDevice);
  Copy({other_fresh}, {kHost}, {64}, CopyKind::kDeviceToHost);
  Copy({kHost}, {result}, {64}, CopyKind::kHostToDevice);
  Copy({other_result}, {kHost}, {64}, CopyKind::kDeviceToHost);
  EXPECT_THAT(Taken(), ElementsAre("swapped-memcpy-args", "wrong-memcpy-kind", "wrong-memcpy-kind",
                                   "swapped-memcpy-args"));
}

TEST_F(Direction, AnInputThatAKernelOnlyReadHoldsNothingNew) {
  const Address input = Allocate(64);
  Upload(input, 64);
  LaunchWith(input, PointerUse::kOnlyRead);
  Copy({kHost}, {input}, {64}, CopyKind::kHostToDevice);
  EXPECT_THAT(Taken(), ElementsAre("swapped-memcpy-args"));
}

TEST_F(Direction, AnUploadThatNothingHasUsedIsNew) {
  const Address whole = Allocate(64), halves = Allocate(64);
  Upload(whole, 64);
  Copy({kHost}, {whole}, {64}, CopyKind::kHostToDevice);
  Upload(halves, 32);
  Copy({kHost}, {halves + 32}, {32}, CopyKind::kHostToDevice);
  EXPECT_THAT(Taken(), ElementsAre("wrong-memcpy-kind", "swapped-memcpy-args"));
}

TEST_F(Direction, ManagedMappedAndForeignMemoryFit) {
  const Address managed = Allocate(64, MemoryKind::kManaged),
                pinned = Allocate(64, MemoryKind::kPinned);
  foreign = {0x6000'0000'0000, 64};
  Copy({managed}, {kHost}, {64}, CopyKind::kHostToHost);
  Upload(managed, 64);
  Upload(foreign.begin, 64);
  EXPECT_THAT(Taken(), IsEmpty());
  Upload(pinned, 64);
  EXPECT_THAT(Taken(), ElementsAre("wrong-memcpy-kind"));
  analyzer.OnDevicePointerTaken(pinned);
  Upload(pinned, 64);
  EXPECT_THAT(Taken(), IsEmpty());
}

TEST_F(Direction, TheAddressOfAPointerIsNamedBeforeTheKind) {
  host_words[kHost + 64] = Allocate(64);
  EXPECT_EQ(Upload(kHost + 64, 8).action, kReject);
  EXPECT_THAT(Taken(), ElementsAre("address-of-pointer"));
}

TEST_F(Extent, TheLastByteFitsAndTheNextDoesNot) {
  const Address buffer = Allocate(100);
  EXPECT_EQ(Upload(buffer + 99, 1).action, kProceed);
  EXPECT_EQ(Upload(buffer + 100, 0).action, kProceed);
  EXPECT_THAT(Taken(), IsEmpty());
  for (const Range range : {Range{buffer + 99, 2},
                            {buffer + 100, 1},
                            {buffer - 4, 4},
                            {buffer + 4000, 4},
                            {buffer + 1, ~uint64_t{0}}}) {
    EXPECT_EQ(Upload(range.begin, range.size).action, kReject);
    EXPECT_THAT(Taken(), ElementsAre("out-of-bounds"));
  }
}

TEST_F(Extent, AMissingSizeofIsReportedOnce) {
  const Address buffer = Allocate(100);
  Upload(buffer, 400);
  EXPECT_THAT(LastText(), HasSubstr("lacks its sizeof"));
  Download(buffer, 400);
  EXPECT_THAT(Taken(), ElementsAre("out-of-bounds"));
}

TEST_F(Extent, AHostOverrunIsCutShort) {
  heap_block = {kHost - 16, 56};
  const Verdict verdict = Upload(Allocate(100), 44);
  EXPECT_EQ(verdict.action, kShorten);
  EXPECT_EQ(verdict.safe_bytes, 40);
  EXPECT_THAT(Taken(), ElementsAre("host-out-of-bounds"));
}

TEST_F(Extent, Pitches) {
  const Address rows = Allocate(512 * 8, MemoryKind::kDevice, {512, 100, 8});
  Copy({rows, 512}, {kHost, 100}, {100, 8}, CopyKind::kHostToDevice);
  Copy({rows, 1024}, {kHost, 100}, {100, 4}, CopyKind::kHostToDevice);
  Upload(rows, 512 * 8);
  EXPECT_THAT(Taken(), IsEmpty());
  Upload(rows, 800);
  Copy({rows, 100}, {kHost, 100}, {100, 8}, CopyKind::kHostToDevice);
  Copy({rows, 512}, {kHost, 25}, {100, 8}, CopyKind::kHostToDevice);
  heap_block = {kHost, 800};
  Copy({rows, 512}, {kHost, 512}, {100, 8}, CopyKind::kHostToDevice);
  EXPECT_THAT(Taken(), ElementsAre("pitch-mismatch warning", "pitch-mismatch warning",
                                   "pitch-mismatch", "pitch-mismatch"));
}

TEST_F(Extent, ColumnsOfOneMatrixDoNotOverlap) {
  const Address matrix = Allocate(400);
  Copy({matrix + 4, 40}, {matrix, 40}, {4, 10}, CopyKind::kDeviceToDevice);
  Copy({matrix + 200}, {matrix}, {200}, CopyKind::kDeviceToDevice);
  EXPECT_THAT(Taken(), IsEmpty());
  Copy({matrix + 40, 40}, {matrix, 40}, {4, 9}, CopyKind::kDeviceToDevice);
  Copy({matrix + 199}, {matrix}, {200}, CopyKind::kDeviceToDevice);
  EXPECT_THAT(Taken(), ElementsAre("overlapping-copy", "overlapping-copy"));
}

TEST_F(Extent, PoolBlocksAreObjectsButTheWholePoolMayBeCleared) {
  const Address pool = Allocate(1024);
  Run({cudacheck::Allocate{MemoryKind::kPoolBlock, {pool, 64}}});
  Upload(pool, 1024);
  Upload(pool, 64);
  EXPECT_THAT(Taken(), IsEmpty());
  Upload(pool, 68);
  EXPECT_EQ(Free(pool, Free::Family::kPoolBlock).action, kProceed);
  Upload(pool, 64);
  EXPECT_EQ(Free(pool, Free::Family::kPoolBlock).action, kReject);
  EXPECT_THAT(Taken(), ElementsAre("out-of-bounds", "use-after-free", "double-free"));
}

TEST_F(Frees, EachMistakeHasItsNameAndNoLeakFollows) {
  const Address twice = Allocate(64), inside = Allocate(64),
                pinned = Allocate(64, MemoryKind::kPinned);
  EXPECT_EQ(Free(twice).action, kProceed);
  EXPECT_EQ(Free(0).action, kProceed);
  EXPECT_EQ(Free(twice).action, kReject);
  Free(inside + 4);
  Free(pinned);
  analyzer.OnExit(0);
  EXPECT_THAT(Taken(), ElementsAre("double-free", "invalid-free", "mismatched-free"));
}

TEST_F(Frees, MemoryWhoseFreeWasRefusedIsStillLive) {
  const Address buffer = Allocate(64);
  Run({cudacheck::Free{.pointer = buffer}}, cudaErrorStreamCaptureUnsupported);
  EXPECT_THAT(Taken(), ElementsAre("api-error"));
  Upload(buffer, 64);
  EXPECT_EQ(Free(buffer).action, kProceed);
  EXPECT_THAT(Taken(), IsEmpty());
}

TEST_F(Frees, AnExcusedBadFreeDoesNotHideItsLeak) {
  fate = Fate::kExcused;
  Free(Allocate(64) + 4);
  analyzer.OnExit(0);
  EXPECT_THAT(Taken(), ElementsAre("invalid-free", "leak"));
}

TEST_F(Frees, TheRepeatsOfACauseAreStillCounted) {
  const Address buffer = Allocate(64);
  Free(buffer);
  const CallSite in_loop = Site();
  for (int turn = 0; turn < 2; ++turn) {
    Copy({buffer}, {kHost}, {64}, CopyKind::kHostToDevice, in_loop);
    Download(buffer, 64);
  }
  EXPECT_THAT(Taken(), ElementsAre("use-after-free", "use-after-free"));
  EXPECT_EQ(dropped, 2);
}

TEST_F(Frees, AnArrayCanLeak) {
  Free(Allocate(64, MemoryKind::kArray), Free::Family::kArray);
  Allocate(4096, MemoryKind::kArray);
  analyzer.OnExit(0);
  EXPECT_THAT(Taken(), ElementsAre("leak"));
  EXPECT_THAT(LastText(), HasSubstr("cudaFreeArray"));
}

TEST_F(Frees, AReleasedAddressMayBelongToALibraryNow) {
  const Address buffer = Allocate(64);
  Free(buffer);
  analyzer.OnAddressReleased(buffer);
  foreign = {buffer, 64};
  Upload(buffer, 64);
  EXPECT_THAT(Taken(), IsEmpty());
  foreign = {};
  Upload(buffer, 64);
  EXPECT_THAT(Taken(), ElementsAre("use-after-free"));
}

TEST_F(Frees, WhatIsLeftToAResetIsAWarningAfterTheLeaks) {
  Allocate(1000);
  Run({EndContext{EndContext::Which::kPrimary}});
  Allocate(10);
  Operation by_library = Allocating(8);
  by_library.call.from_library = true;
  Run(by_library);
  EXPECT_THAT(Taken(), IsEmpty());
  analyzer.OnExit(0);
  EXPECT_THAT(Taken(), ElementsAre("leak", "leak warning"));
}

TEST_F(Frees, AProgramThatGivesUpAtAnErrorHasNoLeaks) {
  Allocate(10);
  analyzer.OnFailedQuery(Site("cudaSetDevice"), {cudaErrorInvalidDevice});
  analyzer.OnExit(1);
  EXPECT_THAT(Taken(), ElementsAre("api-error"));
}

TEST_F(Unwritten, NoneIsAnErrorAHoleAWarningAndATailNothing) {
  const Address empty = Allocate(8192), holed = Allocate(8192), part = Allocate(8192);
  Upload(holed, 4);
  Upload(holed + 8188, 4);
  Upload(part, 100);
  for (const Address buffer : {empty, holed, part}) Download(buffer, 8192);
  EXPECT_THAT(Taken(), ElementsAre("uninitialized-read", "uninitialized-read warning"));
}

TEST_F(Unwritten, AnyLaunchMayHaveWrittenIt) {
  const Address buffer = Allocate(64);
  LaunchWith(Allocate(64));
  Download(buffer, 64);
  LaunchWith(buffer, PointerUse::kOnlyRead);
  EXPECT_THAT(Taken(), IsEmpty());
  LaunchWith(Allocate(64), PointerUse::kOnlyRead);
  EXPECT_THAT(Taken(), ElementsAre("uninitialized-read warning"));
}

TEST_F(Statuses, OutOfMemoryIsAFindingOnlyOnceItsResultIsUsed) {
  Run({cudacheck::Allocate{.range = {0, 1 << 30}, .result = &result}}, cudaErrorMemoryAllocation);
  EXPECT_THAT(Taken(), IsEmpty());
  Upload(0, 4);
  Download(0, 4);
  EXPECT_THAT(Taken(), ElementsAre("api-error"));
}

TEST_F(Statuses, AStickyErrorIsReportedOnce) {
  analyzer.OnFailedProbe(Site(), {cudaErrorIllegalAddress});
  analyzer.OnFailedQuery(Site(), {cudaErrorIllegalAddress});
  EXPECT_THAT(Taken(), ElementsAre("api-error"));
}

TEST_F(Statuses, AnotherDevicesMemoryIsWrongOnlyWhereTheDeviceRefusesIt) {
  const Address memory = Allocate(64);
  LaunchWith(memory, PointerUse::kUnknown, /*device=*/1);
  EXPECT_THAT(Taken(), IsEmpty());
  const KernelFault refused =
      BadAccess{.site = {.launch = {.device = 1}}, .address = memory, .size = 4, .unmapped = true};
  analyzer.OnKernelFaults({&refused, 1});
  EXPECT_THAT(LastText(), HasSubstr("GPU 1 has no peer access to GPU 0"));
  analyzer.OnFailedQuery(Site(), {cudaErrorIllegalAddress});
  EXPECT_THAT(Taken(), ElementsAre("wrong-device"));
}

TEST_F(Statuses, ANullIsOneMistakeUntilTheNextAllocation) {
  Upload(0, 64);
  Download(0, 64);
  EXPECT_THAT(Taken(), ElementsAre("invalid-pointer"));
  Allocate(64);
  Upload(0, 64);
  EXPECT_THAT(Taken(), ElementsAre("invalid-pointer"));
}

TEST_F(Statuses, ANullAfterAnAllocationOfNoBytesPointsThere) {
  Run(Allocating(0));
  Upload(0, 64);
  EXPECT_THAT(LastText(), HasSubstr("An earlier cudaMalloc asked for 0 bytes"));
}

TEST_F(Direction, AStructThatStartsWithADevicePointerHasAWrongKind) {
  const Address array = Allocate(400), twin = Allocate(16);
  host_words[kHost] = array;
  Upload(twin, 16);
  Copy({kHost}, {twin}, {16}, CopyKind::kDeviceToDevice);
  Copy({kHost}, {Allocate(400)}, {400}, CopyKind::kDeviceToDevice);
  EXPECT_THAT(Taken(), ElementsAre("wrong-memcpy-kind", "address-of-pointer"));
}

TEST_F(Extent, TheAddressOfAHostPointerIsOnlyAWarningWhereItMayBeAListsHead) {
  const Address buffer = Allocate(264);
  heap_block = {kHost + 4096, 264};
  host_words[kHost] = heap_block.begin;
  Upload(buffer, 264);
  host_words[heap_block.begin] = 0x3F80'0000'3F80'0000;
  Upload(buffer, 264);
  Download(buffer, 264);
  EXPECT_THAT(Taken(), ElementsAre("address-of-pointer warning", "address-of-pointer",
                                   "address-of-pointer"));
}

TEST_F(Extent, ATableOfRowsIsNotTakenForAMissingSizeof) {
  heap_block = {kHost, 8 * sizeof(Address)};
  other_heap_block = {kHost + 4096, 8 * sizeof(float)};
  host_words[kHost] = other_heap_block.begin;
  Upload(Allocate(256), 256);
  EXPECT_THAT(LastText(), HasSubstr("pointers to rows"));
}

TEST_F(Statuses, OnAGpuOnlyTheRuntimeCanTellThatADevicePointerIsWild) {
  constexpr Address kUnknown = 0x6000'0000'0000;
  const Operation download = Copying({kHost}, {kUnknown}, {8}, CopyKind::kDeviceToHost);
  Run(download);
  EXPECT_THAT(Taken(), IsEmpty());
  Run(download, cudaErrorInvalidValue);
  EXPECT_THAT(Taken(), ElementsAre("invalid-pointer"));
  EXPECT_THAT(LastText(), HasSubstr("malloc or new in a kernel"));
}

TEST_F(Unwritten, AFailedUploadExplainsTheCopiesOfItsBuffer) {
  const Address first = Allocate(64), second = Allocate(64);
  Upload(first, 68);
  Download(first, 64);
  EXPECT_THAT(Taken(), ElementsAre("out-of-bounds"));
  Download(second, 64);
  EXPECT_THAT(Taken(), ElementsAre("uninitialized-read"));
}

const auto kExecutable = static_cast<cudaGraphExec_t>(PointerTo(8));
const auto kNode = static_cast<cudaGraphNode_t>(PointerTo(16));

TEST_F(Graphs, ALaunchIsRefusedWhileAnEnabledNodesMemoryIsFreed) {
  const Address old = Allocate(64), fresh = Allocate(64);
  nodes = {{kNode, Copying({old}, {kHost}, {64}, CopyKind::kHostToDevice)}};
  analyzer.OnInstantiated(kExecutable, nullptr);
  const auto launch = [&] { return Run({LaunchGraph{kExecutable}}).action; };
  EXPECT_EQ(launch(), kProceed);
  Free(old);
  EXPECT_EQ(launch(), kReject);
  analyzer.OnNodeEnabled(kExecutable, kNode, false);
  EXPECT_EQ(launch(), kProceed);
  analyzer.OnNodeEnabled(kExecutable, kNode, true);
  EXPECT_EQ(launch(), kReject);
  Operation set = Copying({fresh}, {kHost}, {64}, CopyKind::kHostToDevice);
  set.edit = {NodeEdit::Kind::kSetInExecutable, kNode, kExecutable};
  Run(set);
  EXPECT_EQ(launch(), kProceed);
  EXPECT_THAT(Taken(), ElementsAre("use-after-free"));
}

TEST_F(Graphs, AKernelsFreedArgumentIsAWarningUnlessTheDeviceSeesItsAccesses) {
  const Address buffer = Allocate(64);
  nodes = {{kNode, Launching(buffer)}};
  analyzer.OnInstantiated(kExecutable, nullptr);
  Free(buffer);
  EXPECT_EQ(Run({LaunchGraph{kExecutable}}).action, kProceed);
  EXPECT_THAT(Taken(), ElementsAre("use-after-free warning"));
  sees_every_access = true;
  Run({LaunchGraph{kExecutable}});
  EXPECT_THAT(Taken(), IsEmpty());
}

TEST_F(Graphs, ItsMemoryCanLeakOnlyOnceItHasRun) {
  for (const bool launched : {false, true}) {
    Operation node = Allocating(64);
    node.edit.kind = NodeEdit::Kind::kAdd;
    Run(node);
    nodes = {{kNode, node}};
    analyzer.OnInstantiated(kExecutable, nullptr);
    if (launched) Run({LaunchGraph{kExecutable}});
  }
  analyzer.OnExit(0);
  EXPECT_THAT(Taken(), ElementsAre("leak"));
}

class Advice : public AnalyzerTest {
 protected:
  Advice() : AnalyzerTest({.detect_leaks = false, .advice = true}) {}
};

TEST_F(Advice, OnlyUnchangedDataIsARedundantCopy) {
  const Address buffer = Allocate(8192);
  const CallSite site = Site();
  Copy({buffer}, {kHost}, {8192}, CopyKind::kHostToDevice, site);
  host_data = "other data";
  Copy({buffer}, {kHost}, {8192}, CopyKind::kHostToDevice, site);
  LaunchWith(buffer);
  Copy({buffer}, {kHost}, {8192}, CopyKind::kHostToDevice, site);
  LaunchWith(buffer, PointerUse::kOnlyRead);
  Copy({buffer}, {kHost}, {8192}, CopyKind::kHostToDevice, site);
  Allocate(8);
  analyzer.OnExit(0);
  EXPECT_THAT(Taken(), ElementsAre("redundant-copy", "unused-allocation", "memory-traffic"));
  EXPECT_THAT(findings[0].message, HasSubstr("1 copy here moved 8192 bytes"));
  EXPECT_THAT(LastText(), HasSubstr("Host to device: 32768 bytes in 4 copies."));
}

}  // namespace
}  // namespace cudacheck
