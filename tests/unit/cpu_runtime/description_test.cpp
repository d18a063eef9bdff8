// What the runtime works out without running anything: the card, and graphs' order.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>

#include "device/cpu/runtime/card.h"
#include "device/cpu/runtime/graphs.h"

namespace cudacheck::cpu::cudart {
namespace {

using testing::ElementsAre;

TEST(Card, PropertiesHaveTheLayoutOfTheToolkitsHeader) {
  cudaDeviceProp properties;
  card::WriteProperties(&properties, CUDART_VERSION / 1000);
  EXPECT_EQ(properties.totalGlobalMem, card::kMemoryBytes);
  EXPECT_EQ(properties.multiProcessorCount, card::Attribute(cudaDevAttrMultiProcessorCount));
  EXPECT_EQ(properties.maxSurfaceCubemap, card::Attribute(cudaDevAttrMaxSurfaceCubemapWidth));
  EXPECT_EQ(properties.l2CacheSize, card::Attribute(cudaDevAttrL2CacheSize));
  EXPECT_EQ(properties.sharedMemPerBlockOptin, card::kOptInSharedBytes);
  EXPECT_EQ(properties.reservedSharedMemPerBlock, 1024);
}

// In CUDA 11 the struct ends with reservedSharedMemPerBlock.
TEST(Card, PropertiesStayInsideTheShortestStruct) {
  std::vector<uint64_t> words(92, 7);
  card::WriteProperties(words.data(), 11);
  EXPECT_EQ(words[90], 1024);
  EXPECT_EQ(words[91], 7);
}

class GraphsTest : public testing::Test {
 protected:
  cudaGraphNode_t Add(cudaGraph_t graph, uint32_t label) {
    return graphs_.AddNode(graph, {}, {Fill{.value = label}});
  }
  void Link(cudaGraphNode_t from, cudaGraphNode_t to) {
    graphs_.Find(to)->dependencies.push_back(from);
  }
  std::vector<uint32_t> Order(cudaGraph_t graph) {
    std::vector<uint32_t> labels;
    for (cudaGraphNode_t node : graphs_.InOrder(graph).value_or(Nodes())) {
      labels.push_back(graphs_.Find(node)->work.As<Fill>()->value);
    }
    return labels;
  }

  Graphs graphs_;
  cudaGraph_t graph_ = graphs_.Create();
};

TEST_F(GraphsTest, RunsInDependencyOrderWithACopyOfEachChild) {
  cudaGraph_t child = graphs_.Create();
  Add(child, 2);
  cudaGraphNode_t last = Add(graph_, 3), first = Add(graph_, 1);
  Link(graphs_.AddNode(graph_, {&first, 1}, {ChildGraph{child}}), last);
  graphs_.Destroy(child);
  cudaGraph_t clone = graphs_.Clone(graph_);
  graphs_.Destroy(graph_);
  EXPECT_THAT(Order(clone), ElementsAre(1, 2, 3));
  EXPECT_EQ(graphs_.Find(first), nullptr);
}

TEST_F(GraphsTest, RefusesACycle) {
  cudaGraphNode_t one = Add(graph_, 1), other = Add(graph_, 2);
  Link(one, other);
  Link(other, one);
  EXPECT_FALSE(graphs_.InOrder(graph_));
}

TEST_F(GraphsTest, KeepsItsMemoryUntilTheLastCloneIsGone) {
  auto token = std::make_shared<int>();
  const std::weak_ptr<int> memory = token;
  graphs_.AddNode(graph_, {}, {.action = Allocate{}, .keeps = std::move(token)});
  cudaGraph_t clone = graphs_.Clone(graph_);
  graphs_.Destroy(graph_);
  EXPECT_FALSE(memory.expired());
  graphs_.Destroy(clone);
  EXPECT_TRUE(memory.expired());
}

}  // namespace
}  // namespace cudacheck::cpu::cudart
