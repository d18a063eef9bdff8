#include "base/assertion.h"

#include <gtest/gtest.h>

namespace cudacheck {
namespace {

TEST(Check, ABrokenInvariantEndsTheRunAndAsksForAReport) {
  const int blocks = 0;
  CHECK(blocks == 0);
  EXPECT_EXIT(CHECK(blocks != 0), testing::ExitedWithCode(kIncompleteStatus),
              "blocks != 0 does not hold at assertion_test.cpp.*\n*.*Please report it");
}

}  // namespace
}  // namespace cudacheck
